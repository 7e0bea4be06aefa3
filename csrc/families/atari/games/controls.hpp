// How an agent's action reaches the console: by a joystick or by a paddle.
#pragma once

#include <array>
#include <cstdint>

#include "families/atari/games/action.hpp"
#include "sim/atari2600/ports.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

inline constexpr std::int32_t kMinResistance = 27'450;
inline constexpr std::int32_t kUsualMaxResistance = 790'196;
inline constexpr std::int32_t kPaddleTurn = 23'000;  // in a frame, at full strength

// The turn of a paddle in a frame, as a change in resistance. Any strength is safe.
std::int32_t paddle_turn(float strength);

struct Controls {
  std::array<Controller, 2> ports{};
  // Which of two the agent holds: the joysticks, or the paddles in the left port.
  int held = 0;
  std::int32_t max_resistance = kUsualMaxResistance;

  std::int32_t paddle_centre() const { return (kMinResistance + max_resistance) / 2; }
  // Where the agent's paddle is after one frame of `action`.
  std::int32_t turned(std::int32_t paddle, Action action, std::int32_t turn) const;
  // The switches are left as they are by default.
  Inputs inputs(Action action, std::int32_t paddle) const;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
