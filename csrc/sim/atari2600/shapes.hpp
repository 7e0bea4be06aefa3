// Which pixels of a line the playfield, a player, a missile or the ball covers.
#pragma once

#include <array>
#include <cstdint>

#include "sim/atari2600/line_mask.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// What the low three bits of NUSIZ choose.
struct Formation {
  int copies;
  int offsets[3];
  int stretch;  // a player's pixels are 2 to this power wide
};
inline constexpr Formation kFormations[8] = {
    {1, {0}, 0},     {2, {0, 16}, 0}, {2, {0, 32}, 0},     {3, {0, 16, 32}, 0},
    {2, {0, 64}, 0}, {1, {0}, 1},     {3, {0, 32, 64}, 0}, {1, {0}, 2},
};

// The pixels that an object's copies span at position 0. The line is repeated, so that moving it
// round takes only a load from the right word and a shift.
class alignas(64) Outline {
 public:
  constexpr Outline() = default;
  constexpr Outline(const Formation& formation, int first_copy, int width) {
    for (int copy = first_copy; copy < formation.copies; ++copy) {
      for (int x = formation.offsets[copy]; x < formation.offsets[copy] + width; ++x) {
        for (int word = 1 + x / 32; word < 16; word += 5) words_[word] |= 1u << x % 32;
      }
    }
  }

  // `position` is at most 160.
  LineMask at(unsigned position) const {
    const std::uint32_t* words = words_ + 6 - position / 32;
    const unsigned shift = position % 32;
    return LineMask::load(words) << shift | LineMask::load(words - 1) >> 1 >> (31 - shift);
  }

 private:
  std::uint32_t words_[16] = {};
};

// By formation, then by whether the first copy is hidden.
inline constexpr auto kPlayerOutlines = [] {
  std::array<std::array<Outline, 2>, 8> outlines{};
  for (int formation = 0; formation < 8; ++formation) {
    for (int hidden = 0; hidden < 2; ++hidden) {
      outlines[formation][hidden] = {kFormations[formation], hidden,
                                     8 << kFormations[formation].stretch};
    }
  }
  return outlines;
}();

// By formation, then by the size bits. The ball has formation 0.
inline constexpr auto kMissileOutlines = [] {
  std::array<std::array<Outline, 4>, 8> outlines{};
  for (int formation = 0; formation < 8; ++formation) {
    for (int size = 0; size < 4; ++size)
      outlines[formation][size] = {kFormations[formation], 0, 1 << size};
  }
  return outlines;
}();

// A player's graphics repeated over 32 pixels, by stretch, reflection and value. Copies lie a whole
// number of repeats apart, and so do the line's ends, so one pattern fills the whole outline.
inline constexpr auto kPlayerPatterns = [] {
  std::array<std::array<std::array<std::uint32_t, 256>, 2>, 3> patterns{};
  for (int stretch = 0; stretch < 3; ++stretch) {
    for (int reflected = 0; reflected < 2; ++reflected) {
      std::uint32_t* pattern = &patterns[stretch][reflected][0];
      for (int x = 0; x < 32; ++x) {
        const int column = (x >> stretch) % 8;
        pattern[1 << (reflected ? column : 7 - column)] |= 1u << x;
      }
      for (int value = 1; value < 256; ++value) {
        pattern[value] = pattern[value & -value] | pattern[value & (value - 1)];
      }
    }
  }
  return patterns;
}();

// The pixels that a playfield register lights, by reflection, register and value.
inline constexpr auto kPlayfields = [] {
  std::array<std::array<std::array<LineWords, 256>, 3>, 2> table{};
  for (int reflected = 0; reflected < 2; ++reflected) {
    for (int column = 0; column < 20; ++column) {
      const int part = (column + 4) / 8;
      const int bit = part == 1 ? 11 - column : (column + 4) % 8;
      LineWords& mask = table[reflected][part][1 << bit];
      for (int x = 4 * column; x < 4 * column + 4; ++x) {
        mask.set(x);
        mask.set(reflected ? kScreenWidth - 1 - x : kScreenWidth / 2 + x);
      }
    }
    for (auto& part : table[reflected]) {
      LineWords* masks = &part[0];
      for (int value = 1; value < 256; ++value) {
        for (int word = 0; word < 5; ++word) {
          masks[value].words[word] =
              masks[value & -value].words[word] | masks[value & (value - 1)].words[word];
        }
      }
    }
  }
  return table;
}();

}  // namespace envbatch::ENVBATCH_ISA::atari
