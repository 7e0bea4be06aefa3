// Time in the console is counted in processor cycles from the start of the current frame's line 0.
#pragma once

#include <cstdint>

namespace envbatch::ENVBATCH_ISA::atari {

inline constexpr int kLineCycles = 76;
inline constexpr int kLineClocks = 3 * kLineCycles;

// Centuries of play stay within this, and sums of such times cannot overflow.
constexpr bool is_sane_cycle(std::int64_t cycle) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 56;
  return -kLimit < cycle && cycle < kLimit;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
