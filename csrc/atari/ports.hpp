// The console's switches and its two controller ports.
#pragma once

#include <array>
#include <cstdint>

namespace envbatch::ENVBATCH_ISA::atari {

enum class Controller : std::uint8_t { kJoystick, kPaddles };

// What the players do during one frame. The defaults touch nothing.
struct Inputs {
  // A cleared bit is a closed contact: right, left, down and up from bit 7 for the left joystick
  // and from bit 3 for the right one. Paddles 0 to 3 fire on bits 7, 6, 3 and 2.
  std::uint8_t swcha = 0xFF;
  // Bit 0 is cleared by RESET and bit 1 by SELECT; bits 6 and 7 are set by difficulty A.
  std::uint8_t swchb = 0x3F;
  std::array<bool, 2> fire{};                 // the joysticks' buttons, left port first
  std::array<std::int32_t, 4> resistances{};  // the paddles on INPT0 to INPT3
};

}  // namespace envbatch::ENVBATCH_ISA::atari
