// How each library adds up and rounds when it resizes. A resize is a weighted sum along the rows,
// which `after_across` finishes, and then a sum of `term`s down the columns, which `after_down`
// turns into pixels. Every sum runs from its first tap to its last.
#pragma once

#include <cstddef>
#include <cstdint>

#include "transforms/filters.hpp"

namespace envbatch::ENVBATCH_ISA {

// Explicit vectors, because GCC turns the plain loops inside out and then leaves them scalar.
#if defined(__AVX2__)
inline constexpr std::size_t kLanes = 8;
#else
inline constexpr std::size_t kLanes = 4;
#endif
using IntLanes = std::int32_t __attribute__((vector_size(4 * kLanes)));
using WordLanes = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using FloatLanes = float __attribute__((vector_size(4 * kLanes)));

// Halves go to the even neighbour. At 2^23 a float has no fraction, so adding that rounds.
inline WordLanes nearest(FloatLanes values) {
  constexpr float kWhole = 0x1p23F;
  return WordLanes(values + kWhole) - WordLanes(FloatLanes{} + kWhole);
}

// OpenCV, shrinking: float32 throughout.
struct AreaArithmetic {
  using Number = float;
  using Lanes = FloatLanes;

  static Lanes after_across(Lanes sums) { return sums; }
  static Lanes term(Lanes values, Number weight) { return values * weight; }
  static WordLanes after_down(Lanes sums) { return nearest(sums); }
};

// OpenCV, shrinking by whole numbers: an exact sum, scaled once.
struct BlockArithmetic {
  using Number = std::uint32_t;
  using Lanes = WordLanes;

  static Lanes after_across(Lanes sums) { return sums; }
  static Lanes term(Lanes values, Number /*weight*/) { return values; }
  WordLanes after_down(Lanes sums) const {
    if (is_integer_quarter) return (sums + 2) >> 2;
    return nearest(__builtin_convertvector(IntLanes(sums), FloatLanes) * scale);
  }

  float scale;
  // OpenCV halves both sides of some images in integers, where halves round up.
  bool is_integer_quarter;
};

// OpenCV, enlarging: it drops low bits so that each product fits the top half of 16 by 16 bits.
struct EdgeBlendArithmetic {
  using Number = std::uint32_t;
  using Lanes = WordLanes;
  static_assert(2 * kEdgeBlendBits == 4 + 16 + 2);

  static Lanes after_across(Lanes sums) { return sums >> 4; }
  static Lanes term(Lanes values, Number weight) { return (values * weight) >> 16; }
  static WordLanes after_down(Lanes sums) { return (sums + 2) >> 2; }
};

// Pillow: whole pixels after each pass.
struct TriangleArithmetic {
  using Number = std::uint32_t;
  using Lanes = WordLanes;

  static Lanes after_across(Lanes sums) {
    return (sums + (1U << (kTriangleBits - 1))) >> kTriangleBits;
  }
  static Lanes term(Lanes values, Number weight) { return values * weight; }
  static WordLanes after_down(Lanes sums) { return after_across(sums); }
};

}  // namespace envbatch::ENVBATCH_ISA
