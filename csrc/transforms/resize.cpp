#include "transforms/resize.hpp"

#include <algorithm>
#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace envbatch::ENVBATCH_ISA {
namespace {

constexpr int kPillowBits = 22;
constexpr std::size_t kWindow = 16;
// A shuffle zeroes each byte whose pick has its top bit set, which widens the lowest to 32 bits.
constexpr std::uint32_t kWiden = 0x80808000;

}  // namespace

Resizer::Resizer(Plane source, Plane target, Interpolation interpolation)
    : source_(source), target_(target) {
  const bool bilinear = interpolation == Interpolation::kBilinear;
  const bool grows = target.height > source.height || target.width > source.width;
  const auto filter = bilinear ? triangle_filter : grows ? edge_blend_filter : area_filter;

  // Pillow rounds to whole values between the passes. OpenCV does not, and 32 bits have room for a
  // pixel, 6 bits of its fraction and a weight of 18.
  const int kept_bits = bilinear ? 0 : 6;
  const int down_bits = bilinear ? kPillowBits : 18;
  across_shift_ = kPillowBits - kept_bits;
  down_shift_ = kept_bits + down_bits;
  down_ = filter(source.height, target.height, down_bits);

  const Filter across = filter(source.width, target.width, kPillowBits);
  // The last strip overlaps the one before, so that it is whole.
  const std::size_t last_left = target.width - std::min(target.width, kColumns);
  for (std::size_t left = 0; left < target.width; left += kColumns) {
    strips_.push_back(plan_strip(across, std::min(left, last_left)));
  }
}

Resizer::Strip Resizer::plan_strip(const Filter& across, std::size_t left) const {
  Strip strip{left, {}, std::vector<Line>(across.taps), {}, std::vector<Line>(across.taps)};
  bool fits_windows = true;
  for (std::size_t column = 0; column < kColumns; ++column) {
    const std::size_t x = std::min(left + column, target_.width - 1);
    const std::size_t first = strip.first[column] = across.first[x];
    std::size_t& window = strip.windows[column / 4];
    if (column % 4 == 0) window = std::min(first, source_.width - kWindow);
    fits_windows &= first + across.taps <= window + kWindow;
    for (std::size_t tap = 0; tap < across.taps; ++tap) {
      strip.weights[tap][column] = across.weights[x * across.taps + tap];
      strip.picks[tap][column] = kWiden | (first + tap - window);
    }
  }
  if (!fits_windows) strip.picks.clear();
  return strip;
}

inline void Resizer::resize_row(const Strip& strip, const std::uint8_t* row, Line& line) const {
  const std::size_t taps = strip.weights.size();
  const int shift = across_shift_;
#if defined(__AVX2__)
  if (!strip.picks.empty()) {
    constexpr std::size_t kParts = kColumns / 8;
    const auto window = [&](std::size_t index) {
      return reinterpret_cast<const __m128i*>(row + strip.windows[index]);
    };
    __m256i bytes[kParts], sums[kParts];
#pragma GCC unroll 4
    for (std::size_t part = 0; part < kParts; ++part) {
      bytes[part] = _mm256_loadu2_m128i(window(2 * part + 1), window(2 * part));
      sums[part] = _mm256_set1_epi32(1 << (shift - 1));
    }
    for (std::size_t tap = 0; tap < taps; ++tap) {
      const __m256i* picks = reinterpret_cast<const __m256i*>(strip.picks[tap].data());
      const __m256i* weights = reinterpret_cast<const __m256i*>(strip.weights[tap].data());
#pragma GCC unroll 4
      for (std::size_t part = 0; part < kParts; ++part) {
        const __m256i pixels = _mm256_shuffle_epi8(bytes[part], picks[part]);
        sums[part] = _mm256_add_epi32(sums[part], _mm256_mullo_epi32(pixels, weights[part]));
      }
    }
#pragma GCC unroll 4
    for (std::size_t part = 0; part < kParts; ++part) {
      reinterpret_cast<__m256i*>(line.data())[part] =
          _mm256_srlv_epi32(sums[part], _mm256_set1_epi32(shift));
    }
    return;
  }
#endif
  // Much of a screen is background, and weights that add up to 1 leave it as it is.
  const std::uint8_t* begin = row + strip.first.front();
  const std::uint8_t* last = row + strip.first.back() + taps - 1;
  if (std::equal(begin, last, begin + 1)) return line.fill(*begin << (kPillowBits - shift));

  Line sums;
  sums.fill(1 << (shift - 1));
  for (std::size_t tap = 0; tap < taps; ++tap) {
    for (std::size_t column = 0; column < kColumns; ++column) {
      sums[column] += strip.weights[tap][column] * row[strip.first[column] + tap];
    }
  }
  for (std::size_t column = 0; column < kColumns; ++column) line[column] = sums[column] >> shift;
}

void Resizer::resize(const std::uint8_t* source, std::uint8_t* __restrict target) const {
  // Rows that repeat share a line.
  const std::uint8_t* distinct_rows[kMostSourceRows];
  std::uint8_t line_of_row[kMostSourceRows];
  std::size_t distinct = 0;
  for (std::size_t y = 0; y < source_.height; ++y) {
    const std::uint8_t* row = source + y * source_.width;
    distinct_rows[distinct] = row;
    distinct += y == 0 || !same_row(row, row - source_.width, source_.width);
    line_of_row[y] = distinct - 1;
  }

  Line lines[kMostSourceRows];
  for (const Strip& strip : strips_) {
    for (std::size_t index = 0; index < distinct; ++index) {
      resize_row(strip, distinct_rows[index], lines[index]);
    }
    for (std::size_t y = 0; y < target_.height; ++y) {
      Line sums;
      sums.fill(1 << (down_shift_ - 1));
      for (std::size_t tap = 0; tap < down_.taps; ++tap) {
        const Line& line = lines[line_of_row[down_.first[y] + tap]];
        const std::uint32_t weight = down_.weights[y * down_.taps + tap];
        for (std::size_t column = 0; column < kColumns; ++column) {
          sums[column] += weight * line[column];
        }
      }
      std::uint8_t pixels[kColumns];
      for (std::size_t column = 0; column < kColumns; ++column) {
        pixels[column] = sums[column] >> down_shift_;
      }
      std::uint8_t* out = target + y * target_.width + strip.left;
      if (target_.width >= kColumns) {
        std::memcpy(out, pixels, kColumns);
      } else {
        std::memcpy(out, pixels, target_.width);
      }
    }
  }
}

}  // namespace envbatch::ENVBATCH_ISA
