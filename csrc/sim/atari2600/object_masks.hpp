// Which pixels of the line in progress each object covers, and which objects meet there.
#pragma once

#include <array>
#include <cstdint>

#include "sim/atari2600/beam_state.hpp"
#include "sim/atari2600/hints.hpp"
#include "sim/atari2600/line_mask.hpp"
#include "sim/atari2600/shapes.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

// The two objects of each collision bit. Bit 12 is not connected.
struct CollisionPair {
  int bit;
  Object first, second;
};
inline constexpr CollisionPair kCollisionPairs[] = {
    {0, kMissile0, kPlayer0},   {1, kMissile0, kPlayer1},   {2, kMissile1, kPlayer1},
    {3, kMissile1, kPlayer0},   {4, kPlayer0, kBall},       {5, kPlayer0, kPlayfield},
    {6, kPlayer1, kBall},       {7, kPlayer1, kPlayfield},  {8, kMissile0, kBall},
    {9, kMissile0, kPlayfield}, {10, kMissile1, kBall},     {11, kMissile1, kPlayfield},
    {13, kBall, kPlayfield},    {14, kMissile0, kMissile1}, {15, kPlayer0, kPlayer1},
};

// The collision bits that lie within each set of objects.
inline constexpr auto kCollisionsAmong = [] {
  std::array<std::uint16_t, 1 << kObjects> bits{};
  for (unsigned objects = 0; objects < bits.size(); ++objects) {
    for (const CollisionPair& pair : kCollisionPairs) {
      bits[objects] |= (objects >> pair.first & objects >> pair.second & 1) << pair.bit;
    }
  }
  return bits;
}();

// Each change holds from a pixel `x` on, which never goes back within a line.
class ObjectMasks {
 public:
  explicit ObjectMasks(const BeamState& state) {
    for (int object = kPlayer0; object <= kBall; ++object) place(state, object, 0);
    show_playfield(state, 0);
  }

  const LineMask& operator[](int object) const { return line_[object]; }

  ENVBATCH_INLINE void start_line() {
#pragma GCC unroll 6
    for (int object = 0; object < kObjects; ++object) line_[object] = steady_[object];
  }

  // Follows a change of graphics.
  ENVBATCH_INLINE void show(const BeamState& state, int object, unsigned x) {
    show_as(object, state.shown(object), x);
  }

  ENVBATCH_INLINE void show_as(int object, unsigned graphics, unsigned x) {
    std::uint32_t pattern = graphics ? ~0u : 0;
    if (object <= kPlayer1) {
      const unsigned start = starts_[object];
      pattern = patterns_[object][graphics];
      pattern = pattern << start % 32 | pattern >> -start % 32;
    }
    set(object, outlines_[object] & LineMask::repeat(pattern), x);
  }

  // Follows a change of position, size or reflection.
  ENVBATCH_INLINE void place(const BeamState& state, int object, unsigned x) {
    const auto& registers = state.registers;
    const unsigned position = state.positions[object];
    if (object <= kPlayer1) {
      const unsigned formation = registers[kNUSIZ0 + object] & 7;
      const int stretch = kFormations[formation].stretch;
      starts_[object] = position + (stretch != 0);
      patterns_[object] = kPlayerPatterns[stretch][registers[kREFP0 + object] >> 3].data();
      outlines_[object] =
          kPlayerOutlines[formation][state.first_copy_hidden[object]].at(starts_[object]);
    } else if (object == kBall) {
      outlines_[object] = kMissileOutlines[0][registers[kCTRLPF] >> 4].at(position);
    } else {
      const unsigned nusiz = registers[kNUSIZ0 + object - kMissile0];
      const int star_step = object == kMissile0 && state.star_distorted ? state.star_step : 0;
      const unsigned size = nusiz >> 4 | (star_step == kWideStarStep);
      outlines_[object] = kMissileOutlines[nusiz & 7][size].at(position);
      if (star_step == kHiddenStarStep) outlines_[object] = LineMask::repeat(0);
    }
    show(state, object, x);
  }

  ENVBATCH_INLINE void show_playfield(const BeamState& state, unsigned x) {
    const auto& parts = kPlayfields[state.playfield_reflected];
    const std::uint8_t* values = &state.registers[kPF0];
    playfield_ = parts[0].data();
    set(kPlayfield, LineMask(parts[0][values[0]]) | parts[1][values[1]] | parts[2][values[2]], x);
  }

  // Follows a change of some `bits` in PF0, PF1 or PF2.
  ENVBATCH_INLINE void toggle_playfield(unsigned part, unsigned bits, unsigned x) {
    const LineMask change = playfield_[256 * part + bits];
    steady_[kPlayfield] = steady_[kPlayfield] ^ change;
    line_[kPlayfield] = line_[kPlayfield] ^ (change & kPixelsFrom[x]);
  }

  // Adds the collisions within `span`.
  ENVBATCH_INLINE void collide(const LineMask& span, std::uint16_t& collisions) const {
    LineMask covered = line_[0] | line_[1], shared = line_[0] & line_[1];
#pragma GCC unroll 4
    for (int object = 2; object < kObjects; ++object) {
      shared = shared | (covered & line_[object]);
      covered = covered | line_[object];
    }
    if (ENVBATCH_LIKELY(!shared.overlaps(span))) return;

    // An overlap usually lasts for several lines, and only the first has anything to add.
    shared = shared & span;
    unsigned involved = 0;
#pragma GCC unroll 6
    for (int object = kObjects - 1; object >= 0; --object) {
      involved += involved + shared.overlaps(line_[object]);
    }
    if (!(kCollisionsAmong[involved] & ~collisions)) return;
    unsigned found = 0;
#pragma GCC unroll 15
    for (const CollisionPair& pair : kCollisionPairs) {
      found |= (line_[pair.first] & shared).overlaps(line_[pair.second]) << pair.bit;
    }
    collisions |= found;
  }

 private:
  static constexpr int kWideStarStep = 1, kHiddenStarStep = 2;

  ENVBATCH_INLINE void set(int object, const LineMask& mask, unsigned x) {
    line_[object] = line_[object] ^ ((steady_[object] ^ mask) & kPixelsFrom[x]);
    steady_[object] = mask;
  }

  // What each object covers on this line, and what it covers by the registers as they are now.
  LineMask line_[kObjects]{}, steady_[kObjects]{};
  // What it would cover with all its graphics lit.
  LineMask outlines_[kObjects - 1];
  const std::uint32_t* patterns_[2];
  unsigned starts_[2];
  const LineWords* playfield_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
