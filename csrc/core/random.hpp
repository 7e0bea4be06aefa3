// NumPy's default generator, so that a seed gives the same draws as in Gymnasium.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace envbatch {

// `SeedSequence(seed).generate_state(4, uint64)`, for a seed given as 32-bit words, lowest first.
std::array<std::uint64_t, 4> expand_seed(const std::uint32_t* words, std::size_t count);

// PCG64 (XSL RR 128/64; O'Neill, 2014). The members are those of NumPy's `PCG64.state`.
struct Pcg64 {
  using Wide = unsigned __int128;
  using Halves = std::array<std::uint64_t, 2>;  // low, high

  Halves state{};
  Halves increment{1, 0};
  // A 32-bit draw uses half of an output and keeps the other half for the next one.
  std::uint32_t has_spare = 0;
  std::uint32_t spare = 0;

  // `default_rng(seed)`, for a seed given as 32-bit words, lowest first.
  static Pcg64 seeded(const std::uint32_t* words, std::size_t count);

  static Wide join(Halves halves) { return Wide{halves[1]} << 64 | halves[0]; }
  static Halves split(Wide value) {
    return {static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64)};
  }

  std::uint64_t next64() {
    constexpr Wide kMultiplier = Wide{0x2360ed051fc65da4} << 64 | 0x4385df649fccf645;
    const Halves next = split(join(state) * kMultiplier + join(increment));
    state[0] = next[0];
    state[1] = next[1];
    const std::uint64_t folded = next[0] ^ next[1];
    const unsigned rotation = static_cast<unsigned>(next[1] >> 58);
    return folded >> rotation | folded << (-rotation & 63);
  }

  std::uint32_t next32() {
    if (has_spare) {
      has_spare = 0;
      return spare;
    }
    const std::uint64_t both = next64();
    has_spare = 1;
    spare = static_cast<std::uint32_t>(both >> 32);
    return static_cast<std::uint32_t>(both);
  }

  std::uint64_t next53() { return next64() >> 11; }

  // `Generator.random()`
  double random() { return static_cast<double>(next53()) * 0x1p-53; }

  // `Generator.uniform(low, high)`
  double uniform(double low, double high) { return low + (high - low) * random(); }

  // `Generator.integers(count)` and `Generator.choice`, for a count above 1 (Lemire, 2019).
  std::uint32_t below(std::uint32_t count) {
    const std::uint32_t biased = -count % count;
    for (;;) {
      const std::uint64_t scaled = std::uint64_t{next32()} * count;
      if (static_cast<std::uint32_t>(scaled) >= biased) return scaled >> 32;
    }
  }
};

}  // namespace envbatch
