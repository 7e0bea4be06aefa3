#include "transforms/lookup.hpp"

#include <algorithm>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace envbatch::ENVBATCH_ISA {

Lookup::Lookup(const Table& table) : table_(table) {
  for (std::size_t index = 0; index < table.size(); ++index) {
#if defined(__aarch64__)
    steps_[index % 2 * 128 + index / 2] = table[index];
#else
    steps_[index % 2 * 128 + index / 2] = table[index] ^ (index < 32 ? 0 : table[index - 32]);
#endif
  }
}

#if defined(__AVX2__)

namespace {

// A shuffle gives 0 for a negative index, so the blocks up to an index's own add up to its entry.
__m256i among_128(const std::uint8_t* steps, __m256i indices) {
  __m256i values = _mm256_setzero_si256();
#pragma GCC unroll 8
  for (std::size_t block = 0; block < 8; ++block) {
    const __m128i step = _mm_loadu_si128(reinterpret_cast<const __m128i*>(steps) + block);
    values ^= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(step), indices);
    indices = _mm256_sub_epi8(indices, _mm256_set1_epi8(16));
  }
  return values;
}

}  // namespace

inline void Lookup::convert(const std::uint8_t* indices, std::size_t width,
                            std::uint8_t* __restrict out, bool keep_brighter) const {
  for (std::size_t x = 0; x < width; x += kChunk) {
    const __m256i chunk = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(indices + x));
    const __m256i halved = _mm256_srli_epi16(chunk, 1) & _mm256_set1_epi8(0x7F);
    __m256i values = among_128(&steps_[0], halved);
    // Odd indices are rare.
    const __m256i odd = _mm256_slli_epi16(chunk, 7);
    if (_mm256_movemask_epi8(odd)) {
      values = _mm256_blendv_epi8(values, among_128(&steps_[128], halved), odd);
    }
    __m256i* target = reinterpret_cast<__m256i*>(out + x);
    if (keep_brighter) values = _mm256_max_epu8(values, _mm256_loadu_si256(target));
    _mm256_storeu_si256(target, values);
  }
}

#elif defined(__aarch64__)

namespace {

// One instruction looks among 64 entries, and passes over an index that is beyond them.
inline uint8x16_t among_128(const uint8x16x4_t& low, const uint8x16x4_t& high, uint8x16_t indices) {
  return vqtbx4q_u8(vqtbl4q_u8(low, indices), high, indices - vdupq_n_u8(64));
}

}  // namespace

inline void Lookup::convert(const std::uint8_t* indices, std::size_t width,
                            std::uint8_t* __restrict out, bool keep_brighter) const {
  const auto pass = [=](auto values_of) {
    for (std::size_t x = 0; x < width; x += 16) {
      const uint8x16_t values = values_of(vld1q_u8(indices + x));
      vst1q_u8(out + x, keep_brighter ? vmaxq_u8(values, vld1q_u8(out + x)) : values);
    }
  };
  const uint8x16x4_t low = vld1q_u8_x4(&steps_[0]), high = vld1q_u8_x4(&steps_[64]);
  const auto if_even = [&](uint8x16_t chunk) { return among_128(low, high, vshrq_n_u8(chunk, 1)); };
  // Odd indices are rare.
  uint8x16_t all_bits{};
  for (std::size_t x = 0; x < width; x += 16) all_bits |= vld1q_u8(indices + x);
  if (!vmaxvq_u8(all_bits & vdupq_n_u8(1))) return pass(if_even);
  const uint8x16x4_t odd_low = vld1q_u8_x4(&steps_[128]), odd_high = vld1q_u8_x4(&steps_[192]);
  pass([&](uint8x16_t chunk) {
    const uint8x16_t if_odd = among_128(odd_low, odd_high, vshrq_n_u8(chunk, 1));
    return vbslq_u8(vtstq_u8(chunk, vdupq_n_u8(1)), if_odd, if_even(chunk));
  });
}

#else

inline void Lookup::convert(const std::uint8_t* indices, std::size_t width,
                            std::uint8_t* __restrict out, bool keep_brighter) const {
  for (std::size_t x = 0; x < width; x += kChunk) {
    std::uint8_t values[kChunk];
    // Much of a screen is background.
    std::memset(values, indices[x], kChunk);
    if (same_row(values, indices + x, kChunk)) {
      std::memset(values, table_[indices[x]], kChunk);
    } else {
      for (std::size_t lane = 0; lane < kChunk; ++lane) values[lane] = table_[indices[x + lane]];
    }
    for (std::size_t lane = 0; lane < kChunk; ++lane) {
      out[x + lane] = keep_brighter ? std::max(out[x + lane], values[lane]) : values[lane];
    }
  }
}

#endif

void Lookup::brightest(const std::uint8_t* first, const std::uint8_t* second, Plane size,
                       std::uint8_t* out) const {
  const std::size_t width = size.width;
  for (std::size_t y = 0; y < size.height; ++y, first += width, second += width, out += width) {
    if (y > 0 && same_row(first, first - width, width) && same_row(second, second - width, width)) {
      for (std::size_t x = 0; x < width; x += kChunk) std::memcpy(out + x, out + x - width, kChunk);
      continue;
    }
    convert(first, width, out, /*keep_brighter=*/false);
    if (!same_row(first, second, width)) convert(second, width, out, /*keep_brighter=*/true);
  }
}

}  // namespace envbatch::ENVBATCH_ISA
