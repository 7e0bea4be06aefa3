// The music of the Display Processor Chip. An oscillator in the cartridge turns three wheels, and
// each wheel is a square wave: on for one part of a turn, and off for the rest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace envbatch::ENVBATCH_ISA::atari {

// It runs at 15,750 Hz beside the processor's 3,579,575 / 3 Hz, and is looked at only when the
// music is read. In lowest terms, a tick has 143,183 parts and a cycle lasts 1,890 of them.
struct MusicOscillator {
  static constexpr std::int64_t kPartsOfATick = 143'183, kPartsOfACycle = 1'890;

  // How often it has ticked since the last call. A tick on the very cycle comes just too late.
  std::int64_t ticks_until(std::int64_t cycle) {
    // Only a made-up snapshot has the last look outside these bounds.
    const auto cycles =
        std::clamp<std::int64_t>(cycle - std::exchange(last_cycle, cycle), 0, kMostCycles);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and lround is a call
    const auto parts_before = static_cast<std::int64_t>(phase * kPartsOfATick + 0.5);
    const std::int64_t parts = parts_before + cycles * kPartsOfACycle;
    const std::int64_t ticks = (parts - 1) / kPartsOfATick;
    phase = static_cast<double>(parts - ticks * kPartsOfATick) * (1.0 / kPartsOfATick);
    return ticks;
  }

  static constexpr std::int64_t kMostCycles = INT64_MAX / 2 / kPartsOfACycle;
  std::int64_t last_cycle = 0;
  double phase = 0;  // the share of a tick that had passed by then, as snapshots store it
};

// A wheel has the places `top` down to 0, and moves one place down for each tick.
struct MusicWheel {
  int top, bottom;

  // A program that lowers `top` can leave the wheel above it, from where it comes down.
  int turned(int place, std::int64_t ticks) const {
    if (top == 0) return 0;
    const auto steps = static_cast<int>(ticks % (top + 1));
    const int past_zero = steps - place;
    return past_zero > 0 ? top + 1 - past_zero : place - steps;
  }

  // Above the top, the wave stays as it was.
  bool is_on(int place, bool was_on) const { return place > bottom && (place <= top || was_on); }
};

}  // namespace envbatch::ENVBATCH_ISA::atari
