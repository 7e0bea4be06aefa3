// The arguments of one game and its preprocessing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/envs.hpp"
#include "families/atari/conventions.hpp"
#include "families/atari/games/game.hpp"
#include "transforms/frame_stack.hpp"
#include "transforms/resize.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

enum class ObsType { kRgb, kGrayscale, kRam };

struct Options {
  // Each of the setup's tables has a value for every game. Python has checked them and worded the
  // errors, so this throws std::invalid_argument only for what would be unsafe.
  Options(const Setup& setup, std::size_t index);

  GameOptions game;
  // Tells this game, in this mode, from all others in a snapshot.
  std::uint32_t identity;
  Conventions conventions;

  bool full_action_space;
  bool continuous;
  float continuous_threshold;

  std::uint32_t least_skip;
  std::uint32_t skip_choices;  // 1 unless the frame skip is random
  std::int64_t max_frames;     // 0 for no cap
  std::uint32_t noop_max;
  bool fire_reset;
  bool episodic_life;
  bool life_loss_info;
  bool clips_rewards;

  ObsType obs_type;
  bool pools;
  std::size_t height, width;  // 0 for the screen's own
  Interpolation interpolation;
  std::size_t stack_depth;  // 0 for no stack
  bool pads_with_zeros;
  Layout layout;
  Normalization normalization;

  bool score_info;
  bool ram_info;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
