// One bit for each pixel of a line.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "sim/atari2600/display.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

#if defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

// Pixel x is bit x % 32 of word x / 32. The last three words only fill the vector.
struct alignas(32) LineWords {
  std::uint32_t words[8];

  constexpr void set(int x) { words[x / 32] |= 1u << x % 32; }
};

class LineMask {
 public:
  LineMask() = default;
  LineMask(const LineWords& line) : LineMask(load(line.words)) {}

  static LineMask load(const std::uint32_t* words) {
    LineMask mask;
    for (int part = 0; part < kParts; ++part) {
      std::memcpy(&mask.parts_[part], words + part * kVectorBytes / 4, kVectorBytes);
    }
    return mask;
  }

  static LineMask repeat(std::uint32_t word) {
    LineMask mask;
    for (Part& part : mask.parts_) part = word + Part{};
    return mask;
  }

  LineWords words() const {
    LineWords line;
    std::memcpy(line.words, parts_, sizeof line);
    return line;
  }

#define ENVBATCH_OPERATOR(symbol, Operand, operand)    \
  LineMask operator symbol(Operand other) const {      \
    LineMask mask;                                     \
    for (int part = 0; part < kParts; ++part) {        \
      mask.parts_[part] = parts_[part] symbol operand; \
    }                                                  \
    return mask;                                       \
  }
  ENVBATCH_OPERATOR(&, const LineMask&, other.parts_[part])
  ENVBATCH_OPERATOR(|, const LineMask&, other.parts_[part])
  ENVBATCH_OPERATOR(^, const LineMask&, other.parts_[part])
  // Each word is shifted by itself.
  ENVBATCH_OPERATOR(<<, unsigned, other)
  ENVBATCH_OPERATOR(>>, unsigned, other)
#undef ENVBATCH_OPERATOR

  LineMask operator~() const { return *this ^ repeat(~0u); }

#if defined(__AVX2__)
  __m256i vector() const { return (__m256i)parts_[0]; }
#elif defined(__aarch64__)
  uint8x16_t vector(int part) const { return (uint8x16_t)parts_[part]; }
#endif

  bool overlaps(const LineMask& other) const {
#if defined(__AVX2__)
    return !_mm256_testz_si256(vector(), other.vector());
#elif defined(__aarch64__)
    const uint8x16_t both = (vector(0) & other.vector(0)) | (vector(1) & other.vector(1));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpmaxq_u8(both, both)), 0) != 0;
#else
    using Halves = std::uint64_t __attribute__((vector_size(16)));
    const auto both = (Halves)((parts_[0] & other.parts_[0]) | (parts_[1] & other.parts_[1]));
    return (both[0] | both[1]) != 0;
#endif
  }

 private:
  using Part = std::uint32_t __attribute__((vector_size(kVectorBytes)));
  static constexpr int kParts = 32 / kVectorBytes;

  Part parts_[kParts];
};

inline constexpr auto kPixelsFrom = [] {
  std::array<LineWords, kScreenWidth + 1> masks{};
  for (int x = kScreenWidth - 1; x >= 0; --x) {
    masks[x] = masks[x + 1];
    masks[x].set(x);
  }
  return masks;
}();

inline LineMask pixels_between(int begin, int end) {
  return LineMask(kPixelsFrom[begin]) ^ kPixelsFrom[end];
}

}  // namespace envbatch::ENVBATCH_ISA::atari
