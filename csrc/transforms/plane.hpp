// Images are stored one channel after another, so that every kernel handles a single channel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace envbatch::ENVBATCH_ISA {

// The size of one channel, whose rows follow each other without gaps.
struct Plane {
  std::size_t height, width;

  std::size_t pixels() const { return height * width; }
  bool operator==(Plane other) const { return height == other.height && width == other.width; }
};

// The kernels read rows in whole chunks: a source's rows are a multiple of this apart.
inline constexpr std::size_t kChunk = 32;

constexpr std::size_t padded(std::size_t width) { return (width + kChunk - 1) / kChunk * kChunk; }

// Most rows of a game's screen repeat the row above, and finding that out is cheaper than any work
// on them. Unlike memcmp, this has no branch that depends on where two rows differ.
inline bool same_row(const std::uint8_t* a, const std::uint8_t* b, std::size_t width) {
#if defined(__AVX2__)
  using Words = std::uint64_t __attribute__((vector_size(32)));
#else
  using Words = std::uint64_t __attribute__((vector_size(16)));
#endif
  Words differences{};
  for (std::size_t x = 0; x < width; x += sizeof(Words)) {
    Words from_a, from_b;
    std::memcpy(&from_a, a + x, sizeof(Words));
    std::memcpy(&from_b, b + x, sizeof(Words));
    differences |= from_a ^ from_b;
  }
  std::uint64_t any = 0;
  for (std::size_t lane = 0; lane < sizeof(Words) / 8; ++lane) any |= differences[lane];
  return any == 0;
}

}  // namespace envbatch::ENVBATCH_ISA
