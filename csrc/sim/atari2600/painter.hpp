// Turns the masks of a line into pixels.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "sim/atari2600/hints.hpp"
#include "sim/atari2600/line_mask.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

using Pixels = std::uint8_t __attribute__((vector_size(kVectorBytes)));

// For COLUP0, COLUP1, COLUPF and COLUBK, from the lowest byte.
using Colours = std::uint32_t;

// Read from byte kScreenWidth - x, it has $FF for the pixels from x on.
inline constexpr auto kEdge = [] {
  std::array<std::uint8_t, 2 * kScreenWidth> edge{};
  for (int x = kScreenWidth; x < 2 * kScreenWidth; ++x) edge[x] = 0xFF;
  return edge;
}();

inline constexpr auto kBitsAsBytes = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int bit = 0; bit < 8; ++bit) table[bits][bit] = bits >> bit & 1 ? 0xFF : 0;
  }
  return table;
}();

class Painter {
 public:
  // Each layer covers those after it.
  ENVBATCH_INLINE Painter(const LineMask& first, const LineMask& second, const LineMask& field,
                          Colours colours) {
    // Together they number the colours: 0 is the background's and 3 the first layer's.
    prepare(first | (field & ~second), first | second, colours);
  }

  ENVBATCH_INLINE void paint(std::uint8_t* row) const {
#pragma GCC unroll 10
    for (int x = 0; x < kScreenWidth; x += kVectorBytes) store(pixels_at(x), row + x);
  }

  // Leaves the other pixels as they are.
  ENVBATCH_INLINE void paint(std::uint8_t* row, int begin, int end) const {
#pragma GCC unroll 10
    for (int x = 0; x < kScreenWidth; x += kVectorBytes) {
      const std::uint8_t* edge = kEdge.data() + kScreenWidth + x;
      store(choose(load(edge - begin) ^ load(edge - end), pixels_at(x), load(row + x)), row + x);
    }
  }

  ENVBATCH_INLINE static void copy(const std::uint8_t* from, std::uint8_t* row) {
#pragma GCC unroll 10
    for (int x = 0; x < kScreenWidth; x += kVectorBytes) store(load(from + x), row + x);
  }

 private:
  ENVBATCH_INLINE static Pixels load(const std::uint8_t* bytes) {
    Pixels pixels;
    std::memcpy(&pixels, bytes, sizeof pixels);
    return pixels;
  }

  ENVBATCH_INLINE static void store(Pixels pixels, std::uint8_t* bytes) {
    std::memcpy(bytes, &pixels, sizeof pixels);
  }

  ENVBATCH_INLINE static Pixels choose(Pixels mask, Pixels where_set, Pixels elsewhere) {
    return elsewhere ^ ((elsewhere ^ where_set) & mask);
  }

#if defined(__AVX2__)
  // Each nibble gets the low bits of two pixels and then their high bits. Masked down to one pixel,
  // it is an index that a byte shuffle looks up.
  ENVBATCH_INLINE void prepare(const LineMask& low, const LineMask& high, Colours colours) {
    const LineMask swapped = ((low >> 2) ^ high) & LineMask::repeat(0x33333333);
    const __m256i even = (low ^ swapped << 2).vector(), odd = (high ^ swapped).vector();
    nibbles_[0] = _mm256_unpacklo_epi8(even, odd);
    nibbles_[1] = _mm256_unpackhi_epi8(even, odd);
    const __m128i colour_of_index = _mm_setr_epi8(3, 2, 2, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0);
    palette_ = _mm256_shuffle_epi8(_mm256_set1_epi32(colours),
                                   _mm256_broadcastsi128_si256(colour_of_index));
  }

  ENVBATCH_INLINE Pixels pixels_at(int x) const {
    const __m256i source = nibbles_[x / 64 % 2];
    const __m256i nibbles = x >= 128 ? _mm256_permute4x64_epi64(source, 0xAA)
                            : x % 64 ? _mm256_permute4x64_epi64(source, 0x55)
                                     : _mm256_permute4x64_epi64(source, 0x00);
    const __m256i byte_of_pixel = _mm256_setr_epi64x(0x0101000001010000, 0x0303020203030202,
                                                     0x0505040405050404, 0x0707060607070606);
    const __m256i bytes = _mm256_shuffle_epi8(nibbles, byte_of_pixel);
    const __m256i lowered = _mm256_srlv_epi32(bytes, _mm256_set1_epi64x(std::int64_t{4} << 32));
    return (Pixels)_mm256_shuffle_epi8(palette_, lowered & _mm256_set1_epi16(0x0A05));
  }

  __m256i nibbles_[2], palette_;
#elif defined(__aarch64__)
  // The nibbles are AVX2's, with 64 pixels to a register.
  ENVBATCH_INLINE void prepare(const LineMask& low, const LineMask& high, Colours colours) {
    const LineMask swapped = ((low >> 2) ^ high) & LineMask::repeat(0x33333333);
    const LineMask even = low ^ swapped << 2, odd = high ^ swapped;
    nibbles_[0] = vzip1q_u8(even.vector(0), odd.vector(0));
    nibbles_[1] = vzip2q_u8(even.vector(0), odd.vector(0));
    nibbles_[2] = vzip1q_u8(even.vector(1), odd.vector(1));
    const uint8x16_t colour_of_index = {3, 2, 0, 0, 1, 0};
    palette_ = vqtbl1q_u8(vreinterpretq_u8_u32(vdupq_n_u32(colours)), colour_of_index);
  }

  ENVBATCH_INLINE Pixels pixels_at(int x) const {
    const uint8x16_t byte_of_pixel = {0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3};
    const int8x16_t shift_of_pixel = {0, -1, 0, -1, -4, -5, -4, -5, 0, -1, 0, -1, -4, -5, -4, -5};
    const uint8x16_t bytes = vqtbl1q_u8(nibbles_[x / 64], byte_of_pixel + vdupq_n_u8(x % 64 / 4));
    return (Pixels)vqtbl1q_u8(palette_, vshlq_u8(bytes, shift_of_pixel) & vdupq_n_u8(5));
  }

  uint8x16_t nibbles_[3], palette_;
#else
  ENVBATCH_INLINE void prepare(const LineMask& low, const LineMask& high, Colours colours) {
    low_ = low.words();
    high_ = high.words();
    for (int number = 0; number < 4; ++number) {
      const auto colour = static_cast<std::uint8_t>(colours >> 8 * (3 - number));
      palette_[number] = colour + Pixels{};
    }
  }

  ENVBATCH_INLINE static Pixels spread(const LineWords& line, int x) {
    using Halves = std::uint64_t __attribute__((vector_size(16)));
    const std::uint32_t bits = line.words[x / 32] >> x % 32;
    std::uint64_t left, right;
    std::memcpy(&left, &kBitsAsBytes[bits & 0xFF], 8);
    std::memcpy(&right, &kBitsAsBytes[bits >> 8 & 0xFF], 8);
    return (Pixels)Halves{left, right};
  }

  ENVBATCH_INLINE Pixels pixels_at(int x) const {
    const Pixels low = spread(low_, x);
    return choose(spread(high_, x), choose(low, palette_[3], palette_[2]),
                  choose(low, palette_[1], palette_[0]));
  }

  LineWords low_, high_;
  Pixels palette_[4];
#endif
};

}  // namespace envbatch::ENVBATCH_ISA::atari
