// All that the TIA remembers about the picture, without the pixels.
#pragma once

#include <array>
#include <cstdint>

#include "core/field.hpp"
#include "sim/atari2600/tia_registers.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// In the order of their RES and HM registers.
enum Object { kPlayer0, kPlayer1, kMissile0, kMissile1, kBall, kPlayfield, kObjects };

struct BeamState {
  // Those that act by being written, and those for sound, stay 0.
  std::array<std::uint8_t, kRESMP1 + 1> registers{};
  // What GRP0, GRP1 and ENABL show under vertical delay.
  std::array<std::uint8_t, 3> delayed{};
  std::array<std::uint8_t, 5> positions{};
  std::array<std::uint8_t, 2> first_copy_hidden{};
  std::uint8_t playfield_reflected = false;
  std::uint8_t bar_pending = false;
  std::uint8_t colour_loss = false;
  // The starfield moves missile 0 on every line, in a round of four steps.
  std::uint8_t starfield = false;
  std::uint8_t star_step = 0;
  std::uint8_t star_distorted = false;
  // Bits 2n and 2n + 1 are bits 6 and 7 of collision register n.
  std::uint16_t collisions = 0;
  std::int32_t first_line = 0;
  // Both count from the start of line 0.
  std::int32_t clock = 0;
  std::int32_t hmove_cycle = -kLineCycles;

  // An object's graphics or enable bit, after vertical delay and locking.
  unsigned shown(int object) const {
    if (object <= kPlayer1) {
      return registers[kVDELP0 + object] ? delayed[object] : registers[kGRP0 + object];
    }
    if (object == kBall) return registers[kVDELBL] ? delayed[2] : registers[kENABL];
    return registers[kENAM0 + object - kMissile0] & ~registers[kRESMP0 + object - kMissile0];
  }

  void list(FieldList fields);
  const char* fault() const;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
