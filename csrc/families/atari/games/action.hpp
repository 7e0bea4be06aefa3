// What an agent can do with a joystick, numbered as in the Arcade Learning Environment.
#pragma once

#include <cstdint>

namespace envbatch::ENVBATCH_ISA::atari {

enum Action : std::uint8_t {
  kNoop,
  kFire,
  kUp,
  kRight,
  kLeft,
  kDown,
  kUpRight,
  kUpLeft,
  kDownRight,
  kDownLeft,
  kUpFire,
  kRightFire,
  kLeftFire,
  kDownFire,
  kUpRightFire,
  kUpLeftFire,
  kDownRightFire,
  kDownLeftFire,
};

inline constexpr int kActionCount = 18;

}  // namespace envbatch::ENVBATCH_ISA::atari
