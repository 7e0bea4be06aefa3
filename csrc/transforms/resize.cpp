#include "transforms/resize.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "transforms/scratch.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace envbatch::ENVBATCH_ISA {
namespace {

constexpr int kPillowBits = 22;
constexpr std::size_t kWindow = 16;
// A shuffle zeroes each byte whose pick has its top bit set, which widens the lowest to 32 bits.
constexpr std::uint32_t kWiden = 0x80808000;

// Explicit vectors, because GCC turns the plain loops inside out and then leaves them scalar.
#if defined(__AVX2__)
constexpr std::size_t kLanes = 8;
#else
constexpr std::size_t kLanes = 4;
#endif
using Lanes = std::uint32_t __attribute__((vector_size(4 * kLanes)));
constexpr std::size_t kParts = Resizer::kColumns / kLanes;

inline void narrow(const Lanes (&values)[kParts], std::uint8_t* bytes) {
#if defined(__AVX2__)
  const auto pack = [&](std::size_t first) {
    return _mm256_packus_epi32(__m256i(values[first]), __m256i(values[first + 1]));
  };
  // The packs work within each half of a register, and the permutation sorts that out.
  const __m256i packed = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(pack(0), pack(2)),
                                                     _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  std::memcpy(bytes, &packed, sizeof packed);
#else
  std::uint32_t flat[Resizer::kColumns];
  std::memcpy(flat, values, sizeof flat);
  std::copy(std::begin(flat), std::end(flat), bytes);
#endif
}

// Pillow rounds between its passes, so their order shows. Version 13 goes down first when that
// removes more than twice as many rows as the other pass removes columns.
bool goes_down_first(Plane source, Plane target) {
  return source.height > target.height && source.width != target.width &&
         source.height + 2 * target.width > target.height + 2 * source.width;
}

}  // namespace

Resizer::Resizer(Plane source, Plane target, Interpolation interpolation)
    : source_(source), target_(target) {
  const bool bilinear = interpolation == Interpolation::kBilinear;
  if (bilinear && goes_down_first(source, target)) {
    source_ = {target.height, source.width};
    first_pass_ = std::make_unique<Resizer>(std::exchange(source, source_), source_, interpolation);
  }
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
    if (column % 4 == 0) window = std::min(first, padded(source_.width) - kWindow);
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

template <std::size_t Taps>
void Resizer::resize_strip(const Strip& strip, const DistinctRows& rows,
                           std::uint8_t* __restrict target) const {
  auto* lines = reinterpret_cast<Line*>(scratch<Line>(source_.height * sizeof(Line)));
  for (std::size_t index = 0; index < rows.count; ++index) {
    resize_row(strip, rows.starts[index], lines[index]);
  }

  const std::size_t taps = Taps ? Taps : down_.taps;
  const std::size_t width = target_.width;
  const int shift = down_shift_;
  const std::uint32_t* weights = down_.weights.data();
  target += strip.left;
  for (const std::size_t first : down_.first) {
    Lanes sums[kParts];
    for (Lanes& sum : sums) sum = Lanes{} + (1U << (shift - 1));
    for (std::size_t tap = 0; tap < taps; ++tap, ++weights) {
      const Line& line = lines[rows.index_of[first + tap]];
#pragma GCC unroll 8
      for (std::size_t part = 0; part < kParts; ++part) {
        Lanes values;
        std::memcpy(&values, &line[part * kLanes], sizeof values);
        sums[part] += values * *weights;
      }
    }
    for (Lanes& sum : sums) sum >>= shift;
    if (width >= kColumns) {
      narrow(sums, target);
    } else {
      std::uint8_t pixels[kColumns];
      narrow(sums, pixels);
      std::memcpy(target, pixels, width);
    }
    target += width;
  }
}

void Resizer::resize(const std::uint8_t* source, std::uint8_t* target) const {
  if (first_pass_) {
    std::uint8_t* const shorter = scratch<Resizer>(source_.pixels());
    first_pass_->resize(source, shorter);
    source = shorter;
  }

  DistinctRows rows;
  const std::size_t width = padded(source_.width);
  std::size_t count = 0;
  for (std::size_t y = 0; y < source_.height; ++y, source += width) {
    rows.starts[count] = source;
    count += y == 0 || !same_row(source, source - width, width);
    rows.index_of[y] = count - 1;
  }
  rows.count = count;

  for (const Strip& strip : strips_) {
    // Three taps take the usual screen to the usual size.
    down_.taps == 3 ? resize_strip<3>(strip, rows, target) : resize_strip<0>(strip, rows, target);
  }
}

}  // namespace envbatch::ENVBATCH_ISA
