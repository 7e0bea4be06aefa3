// Where HMOVE and the reset strobes put an object.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "sim/atari2600/beam_state.hpp"
#include "sim/atari2600/shapes.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

inline constexpr int kBlankClocks = kLineClocks - kScreenWidth;

// For positions less than a line outside the line.
constexpr int wrap(int position) {
  return position + (position < 0 ? kScreenWidth : position >= kScreenWidth ? -kScreenWidth : 0);
}

// How far right HMOVE moves an object, by the cycle in the line and the motion nibble.
inline constexpr auto kMoves = [] {
  std::array<std::array<std::int8_t, 16>, kLineCycles> moves{};
  for (int cycle = 0; cycle < kLineCycles; ++cycle) {
    for (int nibble = 0; nibble < 16; ++nibble) {
      const int pulses = nibble ^ 8;
      moves[cycle][nibble] = cycle <= 20   ? 8 - std::min(pulses, (70 - 3 * cycle) / 4)
                             : cycle <= 54 ? 0
                             : cycle <= 74 ? -std::max(0, pulses - (222 - 3 * cycle) / 4)
                                           : 8 - pulses;
    }
  }
  return moves;
}();

// How far left the starfield moves missile 0 on reaching each step.
inline constexpr int kStarMoves[4] = {18, 33, 0, 17};

struct PlayerReset {
  int position;
  bool hides_first_copy;
  int delay;  // in colour clocks
};

inline PlayerReset player_reset(const BeamState& state, int player, unsigned cycle) {
  const int clock_in_line = cycle % kLineCycles * 3;
  PlayerReset reset{clock_in_line < kBlankClocks ? 3 : wrap(clock_in_line - kBlankClocks + 5), true,
                    0};
  const Formation& formation = kFormations[state.registers[kNUSIZ0 + player] & 7];
  for (int copy = 0; copy < formation.copies; ++copy) {
    const int distance =
        wrap(wrap(reset.position - state.positions[player]) - formation.offsets[copy]);
    // The old copy is about to start, or is being drawn.
    if (distance < 4) reset.hides_first_copy = false;
    if (distance >= 4 && distance < 4 + (8 << formation.stretch)) reset.delay = 11;
  }
  return reset;
}

// Resets during an HMOVE that the reference places by hand.
struct PlacedReset {
  int object, cycles_since_hmove, clock_in_line, position;
};
inline constexpr PlacedReset kPlacedResets[] = {
    {kMissile0, 20, 69, 8}, {kMissile1, 3, 18, 3}, {kBall, 18, 60, 10}, {kBall, 18, 69, 10},
    {kBall, 3, 18, 3},      {kBall, 7, 30, 6},     {kBall, 6, 27, 5},
};

inline int missile_or_ball_reset(const BeamState& state, int object, unsigned cycle) {
  const int clock_in_line = cycle % kLineCycles * 3;
  for (const PlacedReset& reset : kPlacedResets) {
    if (int(cycle) - state.hmove_cycle == reset.cycles_since_hmove && object == reset.object &&
        clock_in_line == reset.clock_in_line) {
      return reset.position;
    }
  }
  return clock_in_line < kBlankClocks ? 2 : wrap(clock_in_line - kBlankClocks + 4);
}

}  // namespace envbatch::ENVBATCH_ISA::atari
