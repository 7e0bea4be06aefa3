// What happens between a reset, or a lost life, and the agent's first observation.
#pragma once

#include <cstdint>
#include <optional>

#include "families/atari/pipeline.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// Lives for one call of either of its two methods.
class EpisodeStart {
 public:
  EpisodeStart(const Pipeline& pipeline, EnvState& state, Pcg64& generator);

  void start_game();
  // False if the game ended on the way, and a new one has started.
  bool start_life();

 private:
  void new_game();
  void reset_game();
  void play_noops();
  std::uint32_t count_noops();
  std::uint32_t twister_below(std::uint32_t count);
  void fire();
  void next_life_in_steps();

  // Each says whether the game can go on.
  bool play_frame(Action action);
  bool play_step(Action action);
  bool can_go_on() const { return !game_.terminated() && !game_.truncated(); }

  void show();
  void finish();

  const Pipeline& pipeline_;
  const Options& options_;
  const Conventions& conventions_;
  EnvState& state_;
  Game& game_;
  Pcg64& generator_;
  const bool fires_;
  bool is_seeded_ = false;
  bool has_reset_ = false;
  bool is_shown_ = false;
  // Of the step that was played last, unless a frame or a reset has come since.
  std::optional<StepScreens> screens_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
