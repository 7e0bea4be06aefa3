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

// The starfield moves missile 0 left by 17 pixels a line. In each round of four lines, it runs
// ahead of that pace by one pixel on the first, and by a whole move on the second.
constexpr int star_move(unsigned step) {
  constexpr int kPace = 17;
  const auto lead = [](unsigned line) { return line % 4 == 0 ? 1 : line % 4 == 1 ? kPace : 0; };
  return kPace + lead(step) - lead(step + 3);
}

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

// Where a missile that was locked to its player appears.
inline int centre_of(const BeamState& state, int player) {
  const int width = 8 << kFormations[state.registers[kNUSIZ0 + player] & 7].stretch;
  return wrap(state.positions[player] + width / 2);
}

// A missile or the ball that is reset while an HMOVE is still moving things lands further right,
// but ale-py shows this for only a few pairs of cycles in a line. The pairs were learnt from its
// source, and tests/atari/test_generated_roms.py confirms them with a sweep.
inline int drift_after_hmove(int object, int hmove_at, int reset_at) {
  constexpr int kAfterWsync = 3;
  if (hmove_at == kAfterWsync) {
    if (object == kMissile0) return reset_at == 23 ? 3 : 0;
    if (reset_at == 6) return 1;
    return object == kBall && (reset_at == 9 || reset_at == 10) ? reset_at - 6 : 0;
  }
  // From these two, the ball lands on pixel 10.
  const bool is_late = reset_at - hmove_at == 18 && object == kBall;
  return is_late && hmove_at == 2 ? 8 : is_late && hmove_at == 5 ? 5 : 0;
}

inline int missile_or_ball_reset(const BeamState& state, int object, unsigned cycle) {
  const int reset_at = cycle % kLineCycles, line_start = cycle - reset_at,
            x = 3 * reset_at - kBlankClocks;
  const int drift = drift_after_hmove(object, state.hmove_cycle - line_start, reset_at);
  return (x < 0 ? 2 : wrap(x + 4)) + drift;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
