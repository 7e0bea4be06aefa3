#include "transforms/resize.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "transforms/resize_arithmetic.hpp"
#include "transforms/scratch.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace envbatch::ENVBATCH_ISA {
namespace {

// The target is made in strips of this many columns, which keeps the work in the nearest cache.
constexpr std::size_t kColumns = 32;
constexpr std::size_t kParts = kColumns / kLanes;
constexpr std::size_t kWindow = 16;
// A shuffle zeroes each byte whose pick has its top bit set, which widens the lowest to 32 bits.
constexpr std::uint32_t kWiden = 0x80808000;

// A value for each column of a strip.
template <class Lanes> struct alignas(64) Line {
  Lanes parts[kParts];

  template <class Number> void set(std::size_t column, Number value) {
    parts[column / kLanes][column % kLanes] = value;
  }
};

inline void narrow(const Line<WordLanes>& values, std::uint8_t* bytes) {
#if defined(__AVX2__)
  const auto pack = [&](std::size_t first) {
    return _mm256_packus_epi32(__m256i(values.parts[first]), __m256i(values.parts[first + 1]));
  };
  // The packs work within each half of a register, and the permutation sorts that out.
  const __m256i packed = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(pack(0), pack(2)),
                                                     _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  std::memcpy(bytes, &packed, sizeof packed);
#elif defined(__aarch64__)
  const auto pack = [&](std::size_t first) {
    return vuzp1q_u16(uint16x8_t(values.parts[first]), uint16x8_t(values.parts[first + 1]));
  };
  vst1q_u8(bytes, vqmovn_high_u16(vqmovn_u16(pack(0)), pack(2)));
  vst1q_u8(bytes + 16, vqmovn_high_u16(vqmovn_u16(pack(4)), pack(6)));
#else
  std::int32_t flat[kColumns];
  std::memcpy(flat, values.parts, sizeof flat);
  for (std::size_t column = 0; column < kColumns; ++column) {
    bytes[column] = std::min<std::int16_t>(flat[column], 255);
  }
#endif
}

// Rows that repeat the row above are resized once. Valid until this thread makes another.
struct DistinctRows {
  DistinctRows(const std::uint8_t* source, Plane size) {
    std::uint8_t* memory = scratch<DistinctRows>(size.height * (sizeof *starts + sizeof *index_of));
    starts = reinterpret_cast<const std::uint8_t**>(memory);
    index_of = reinterpret_cast<std::uint32_t*>(starts + size.height);
    const std::size_t width = padded(size.width);
    std::size_t found = 0;
    for (std::size_t y = 0; y < size.height; ++y, source += width) {
      starts[found] = source;
      found += y == 0 || !same_row(source, source - width, width);
      index_of[y] = found - 1;
    }
    count = found;
  }

  std::size_t count;
  const std::uint8_t** starts;
  std::uint32_t* index_of;
};

template <class Arithmetic> class StripResizer final : public PlaneResizer {
  using Number = typename Arithmetic::Number;
  using Lanes = typename Arithmetic::Lanes;

 public:
  StripResizer(Plane source, Plane target, Filter (&filter)(std::size_t, std::size_t),
               Arithmetic arithmetic = {})
      : source_(source),
        target_(target),
        arithmetic_(arithmetic),
        down_(filter(source.height, target.height)),
        down_weights_(down_.weights.begin(), down_.weights.end()) {
    const Filter across = filter(source.width, target.width);
    across_taps_ = across.taps;
    // The last strip overlaps the one before, so that it is whole.
    const std::size_t last_left = target.width - std::min(target.width, kColumns);
    for (std::size_t left = 0; left < target.width; left += kColumns) {
      strips_.push_back(plan_strip(across, std::min(left, last_left)));
    }
  }

  void resize(const std::uint8_t* source, std::uint8_t* target) const override {
    const DistinctRows rows(source, source_);
    auto* lines = reinterpret_cast<Line<Lanes>*>(scratch<Plane>(rows.count * sizeof(Line<Lanes>)));
    for (const Strip& strip : strips_) {
      // Three taps each way take the usual screen to the usual size.
      across_taps_ == 3 ? go_across<3>(strip, rows, lines) : go_across<0>(strip, rows, lines);
      std::uint8_t* const corner = target + strip.left;
      down_.taps == 3 ? go_down<3>(lines, rows, corner) : go_down<0>(lines, rows, corner);
    }
  }

 private:
  struct Strip {
    std::size_t left;
    std::array<std::uint32_t, kColumns> first;  // the source column of each column's first tap
    std::vector<Line<Lanes>> weights;           // by tap
    // For byte shuffles: where the 16 source bytes start that serve each four columns, and which of
    // them each tap takes. There are no picks if some four columns need more.
    std::array<std::size_t, kColumns / 4> windows;
    std::vector<Line<WordLanes>> picks;
  };

  Strip plan_strip(const Filter& across, std::size_t left) const {
    Strip strip{left, {}, {}, {}, {}};
    strip.weights.resize(across.taps);
    strip.picks.resize(across.taps);
    bool fits_windows = true;
    for (std::size_t column = 0; column < kColumns; ++column) {
      const std::size_t x = std::min(left + column, target_.width - 1);
      const std::size_t first = strip.first[column] = across.first[x];
      std::size_t& window = strip.windows[column / 4];
      if (column % 4 == 0) window = std::min(first, padded(source_.width) - kWindow);
      fits_windows &= first + across.taps <= window + kWindow;
      for (std::size_t tap = 0; tap < across.taps; ++tap) {
        strip.weights[tap].set(column, static_cast<Number>(across.weights[x * across.taps + tap]));
        strip.picks[tap].set(column, kWiden | (first + tap - window));
      }
    }
    if (!fits_windows) strip.picks.clear();
    return strip;
  }

  // `pixels(tap, part)` gives the source pixels that a tap takes for some columns.
  template <class Pixels>
  static void weigh(const Line<Lanes>* weights, std::size_t taps, Pixels pixels, Line<Lanes>& out) {
    const auto term = [&](std::size_t tap, std::size_t part) {
      return __builtin_convertvector(pixels(tap, part), Lanes) * weights[tap].parts[part];
    };
    Lanes sums[kParts];
#pragma GCC unroll 8
    for (std::size_t part = 0; part < kParts; ++part) sums[part] = term(0, part);
    for (std::size_t tap = 1; tap < taps; ++tap) {
#pragma GCC unroll 8
      for (std::size_t part = 0; part < kParts; ++part) sums[part] += term(tap, part);
    }
#pragma GCC unroll 8
    for (std::size_t part = 0; part < kParts; ++part) {
      out.parts[part] = Arithmetic::after_across(sums[part]);
    }
  }

  // In both passes, `Taps` is the filter's, or 0 to look it up.
  template <std::size_t Taps>
  void go_across(const Strip& strip, const DistinctRows& rows,
                 Line<Lanes>* __restrict lines) const {
    const std::size_t taps = Taps ? Taps : across_taps_, count = rows.count;
    const Line<Lanes>* const weights = strip.weights.data();
#if defined(__AVX2__)
    if (!strip.picks.empty()) {
      const Line<WordLanes>* const picks = strip.picks.data();
      for (std::size_t index = 0; index < count; ++index) {
        const auto window = [&, row = rows.starts[index]](std::size_t four) {
          return reinterpret_cast<const __m128i*>(row + strip.windows[four]);
        };
        __m256i bytes[kParts];
#pragma GCC unroll 4
        for (std::size_t part = 0; part < kParts; ++part) {
          bytes[part] = _mm256_loadu2_m128i(window(2 * part + 1), window(2 * part));
        }
        const auto shuffled = [&](std::size_t tap, std::size_t part) {
          return IntLanes(_mm256_shuffle_epi8(bytes[part], __m256i(picks[tap].parts[part])));
        };
        weigh(weights, taps, shuffled, lines[index]);
      }
      return;
    }
#elif defined(__aarch64__)
    if (!strip.picks.empty()) {
      const Line<WordLanes>* const picks = strip.picks.data();
      for (std::size_t index = 0; index < count; ++index) {
        uint8x16_t bytes[kParts];
#pragma GCC unroll 8
        for (std::size_t part = 0; part < kParts; ++part) {
          bytes[part] = vld1q_u8(rows.starts[index] + strip.windows[part]);
        }
        const auto shuffled = [&](std::size_t tap, std::size_t part) {
          return IntLanes(vqtbl1q_u8(bytes[part], uint8x16_t(picks[tap].parts[part])));
        };
        weigh(weights, taps, shuffled, lines[index]);
      }
      return;
    }
#endif
    for (std::size_t index = 0; index < count; ++index) {
      const std::uint8_t* const row = rows.starts[index];
      const std::uint8_t* begin = row + strip.first.front();
      // Much of a screen is background, which needs no gathering.
      if (std::equal(begin, row + strip.first.back() + taps - 1, begin + 1)) {
        const IntLanes flat = IntLanes{} + *begin;
        weigh(weights, taps, [=](std::size_t, std::size_t) { return flat; }, lines[index]);
        continue;
      }
      const auto gathered = [&](std::size_t tap, std::size_t part) {
        IntLanes pixels{};
#pragma GCC unroll 8
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          pixels[lane] = row[strip.first[part * kLanes + lane] + tap];
        }
        return pixels;
      };
      weigh(weights, taps, gathered, lines[index]);
    }
  }

  template <std::size_t Taps>
  void go_down(const Line<Lanes>* lines, const DistinctRows& rows,
               std::uint8_t* __restrict target) const {
    const std::size_t taps = Taps ? Taps : down_.taps, width = target_.width;
    const Number* weights = down_weights_.data();
    for (const std::size_t first : down_.first) {
      const auto term = [&](std::size_t tap, std::size_t part) {
        return Arithmetic::term(lines[rows.index_of[first + tap]].parts[part], weights[tap]);
      };
      Lanes sums[kParts];
#pragma GCC unroll 8
      for (std::size_t part = 0; part < kParts; ++part) sums[part] = term(0, part);
      for (std::size_t tap = 1; tap < taps; ++tap) {
#pragma GCC unroll 8
        for (std::size_t part = 0; part < kParts; ++part) sums[part] += term(tap, part);
      }
      Line<WordLanes> values;
#pragma GCC unroll 8
      for (std::size_t part = 0; part < kParts; ++part) {
        values.parts[part] = arithmetic_.after_down(sums[part]);
      }
      if (width >= kColumns) {
        narrow(values, target);
      } else {
        std::uint8_t pixels[kColumns];
        narrow(values, pixels);
        std::memcpy(target, pixels, width);
      }
      target += width;
      weights += taps;
    }
  }

  Plane source_, target_;
  Arithmetic arithmetic_;
  std::size_t across_taps_;
  std::vector<Strip> strips_;
  Filter down_;
  std::vector<Number> down_weights_;
};

// Pillow rounds between its passes, so their order shows. Version 13 goes down first when that
// removes more than twice as many rows as the other pass removes columns.
class DownFirstResizer final : public PlaneResizer {
 public:
  static bool suits(Plane source, Plane target) {
    return source.height > target.height && source.width != target.width &&
           source.height + 2 * target.width > target.height + 2 * source.width;
  }

  DownFirstResizer(Plane source, Plane target)
      : between_{target.height, source.width},
        down_(source, between_, triangle_filter),
        across_(between_, target, triangle_filter) {}

  void resize(const std::uint8_t* source, std::uint8_t* target) const override {
    std::uint8_t* const shorter = scratch<DownFirstResizer>(between_.pixels());
    down_.resize(source, shorter);
    across_.resize(shorter, target);
  }

 private:
  Plane between_;
  StripResizer<TriangleArithmetic> down_, across_;
};

}  // namespace

std::unique_ptr<PlaneResizer> PlaneResizer::make(Plane source, Plane target, std::size_t channels,
                                                 Interpolation interpolation) {
  if (interpolation == Interpolation::kBilinear) {
    if (DownFirstResizer::suits(source, target)) {
      return std::make_unique<DownFirstResizer>(source, target);
    }
    return std::make_unique<StripResizer<TriangleArithmetic>>(source, target, triangle_filter);
  }
  if (target.height > source.height || target.width > source.width) {
    return std::make_unique<StripResizer<EdgeBlendArithmetic>>(source, target, edge_blend_filter);
  }
  if (is_whole_ratio(source.height, target.height) && is_whole_ratio(source.width, target.width)) {
    const Plane block{source.height / target.height, source.width / target.width};
    const bool is_usual_image = channels == 1 || channels == 3 || channels == 4;
    const BlockArithmetic arithmetic{1.0F / block.pixels(), block == Plane{2, 2} && is_usual_image};
    return std::make_unique<StripResizer<BlockArithmetic>>(source, target, block_filter,
                                                           arithmetic);
  }
  return std::make_unique<StripResizer<AreaArithmetic>>(source, target, area_filter);
}

}  // namespace envbatch::ENVBATCH_ISA
