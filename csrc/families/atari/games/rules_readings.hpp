// The readings of memory that are too long for a row of the table.
#pragma once

#include <optional>

#include "families/atari/games/rules.hpp"

namespace envbatch::ENVBATCH_ISA::atari::readings {

// Ways to keep a digit in a byte. Most have some code for a leading blank, which counts as 0.

inline int whole_byte(int byte) { return byte; }
inline int nibble_digit(int byte) { return (byte & 0xF) == 0xA ? 0 : byte & 0xF; }
// These two are offsets into a font with eight bytes to a glyph.
inline int alien_digit(int byte) { return byte == 0x80 ? 0 : byte / 8; }
inline int riverraid_digit(int byte) { return byte % 8 == 0 && byte < 80 ? byte / 8 : 0; }

inline int battle_zone_score(const Memory& m) {
  return 1000 * nibble_digit(m.high(0x9D)) + 10'000 * nibble_digit(m.low(0x9E)) +
         100'000 * nibble_digit(m.high(0x9E));
}

// None once the player has lost them all, when the counter's digits are blank.
inline std::optional<int> blackjack_chips(const Memory& m) {
  constexpr int kBlankCounter = 0x0BBB;
  if ((m[0x86] << 8 | m[0x89]) == kBlankCounter) return std::nullopt;
  return m.bcd(0x89, 0x86);
}

// $C0 spells "KO".
inline int boxing_points(int byte) { return byte == 0xC0 ? 100 : from_bcd(byte); }

inline int boxing_ends(const Memory& m) {
  const bool out_of_time = m.high(0x90) == 0 && m[0x91] == 0;
  return out_of_time || boxing_points(m[0x92]) == 100 || boxing_points(m[0x93]) == 100;
}

inline int demon_attack_score(const Memory& m) {
  const bool shows_logo = m[0x81] == 0xAB && m[0x83] == 0xCD && m[0x85] == 0xEA;
  return shows_logo ? 0 : m.bcd(0x85, 0x83, 0x81);
}

// Cars passed. The game counts down from 200 on the first day and from 300 on each later one.
inline int enduro_score(const Memory& m) {
  const int day = m[0xAD];
  return day == 0 ? 0 : 200 + 300 * (day - 1) - m.bcd(0xAB, 0xAC);
}

inline int klax_score(const Memory& m) {
  const auto bcd = [&](int address) { return from_bcd(m.in_cartridge(address)); };
  return bcd(0xF0B4) + 100 * bcd(0xF0B5) + 10'000 * bcd(0xF0B6);
}

inline int klax_ends(const Memory& m) {
  const int drops_allowed = m.in_cartridge(0xF0E9);
  if (drops_allowed != 0 && m.in_cartridge(0xF0EE) == drops_allowed) return true;
  if (m.in_cartridge(0xF09D) == 0x99) return true;
  bool bin_full = m[0xA8] == 4;
  for (int cell = 0xB3; cell <= 0xCB; ++cell) {
    const int tile = m[cell];
    bin_full &= tile != 0 && tile != 2 && tile != 6 && tile != 10 && tile != 14;
  }
  return bin_full;
}

inline int riverraid_lives(const Memory& m) {
  if (m[0xC0] == 0x58) return 4;
  if (m[0xC0] == 0x59) return 1;
  return m[0xC0] / 8 + 1;
}

// The number of faces that have one colour.
inline int video_cube_score(const Memory& m) {
  int solved = 0;
  for (int face = 0xA0; face < 0xA0 + 6 * 9; face += 9) {
    bool uniform = true;
    for (int square = 1; square < 9; ++square) uniform &= m[face + square] == m[face];
    solved += uniform;
  }
  return solved;
}

inline int wizard_of_wor_score(const Memory& m) {
  const int hundreds = m.bcd(0x86, 0x88);
  return 100 * (hundreds >= 8000 ? hundreds - 8000 : hundreds);
}

}  // namespace envbatch::ENVBATCH_ISA::atari::readings
