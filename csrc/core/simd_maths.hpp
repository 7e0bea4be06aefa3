// Functions on Lanes: the C library's, lane by lane, when exact, and otherwise plain arithmetic
// that is accurate to about the last bit.
#pragma once

#include "core/libm.hpp"
#include "core/simd.hpp"

namespace envbatch::ENVBATCH_ISA {

inline constexpr double kPi = 3.141592653589793;

template <class Real> struct SinCos {
  Real sin, cos;
};

namespace detail {

// Adding this rounds a value to an integer, which then stands in the low bits of the sum.
inline constexpr double kRounder = 0x1.8p52;
// Past this, the fast range reductions lose bits and the C library takes over.
inline constexpr double kLargestFastArgument = 1e6;

template <class Real, class Function> Real each_lane(const Real& argument, Function function) {
  double values[kLanes];
  argument.store(values);
  for (double& value : values) value = function(value);
  return Real::load(values);
}

// Decided lane by lane, so that an env's result never depends on its neighbours.
template <class Real, class Function>
[[gnu::noinline, gnu::cold]] Real mend_large(Real argument, Real result, Function function) {
  return select(abs(argument) > kLargestFastArgument, each_lane(argument, function), result);
}

// Chebyshev fits on [-pi/4, pi/4], with errors near 2e-17.
template <class Real> SinCos<Real> small_sin_cos(const Real& angle) {
  constexpr double kSine[] = {1.5917848524808262e-10, -2.5051127944014188e-08,
                              2.755731608381636e-06,  -0.00019841269836722418,
                              0.008333333333330925,   -0.16666666666666666};
  constexpr double kCosine[] = {-1.1382456778061306e-11, 2.0876143827993133e-09,
                                -2.7557317260008837e-07, 2.480158729874307e-05,
                                -0.0013888888888887382,  0.041666666666666664};
  const Real squared = angle * angle;
  Real sine = kSine[0], cosine = kCosine[0];
#pragma GCC unroll 8
  for (int term = 1; term < 6; ++term) {
    sine = sine * squared + kSine[term];
    cosine = cosine * squared + kCosine[term];
  }
  return {angle + angle * squared * sine, 1.0 + squared * (cosine * squared - 0.5)};
}

template <class Real> SinCos<Real> fast_sin_cos(const Real& angle) {
  // pi/2 in three parts; the first two are short enough that their multiples are exact.
  constexpr double kQuarterTurn[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};
  const Real quadrant = angle * (2 / kPi) + kRounder;
  const Real turns = quadrant - kRounder;
  const SinCos<Real> rest = small_sin_cos(angle - turns * kQuarterTurn[0] -
                                          turns * kQuarterTurn[1] - turns * kQuarterTurn[2]);

  const Mask odd = each_register<Mask>([](Doubles q) { return -((Bits)q & 1); }, quadrant);
  const auto negate_in = [&](std::uint64_t quadrant_offset, const Real& value) {
    const auto flip = [=](Doubles q, Doubles x) {
      return (Doubles)((Bits)x ^ ((Bits)q + quadrant_offset) >> 1 << 63);
    };
    return each_register<Real>(flip, quadrant, value);
  };
  return {negate_in(0, select(odd, rest.cos, rest.sin)),
          negate_in(1, select(odd, rest.sin, rest.cos))};
}

}  // namespace detail

template <bool Exact> Lanes<Exact> sin(const Lanes<Exact>& angle) {
  if constexpr (Exact) return detail::each_lane(angle, libm::sine);
  const Lanes<Exact> sine = detail::fast_sin_cos(angle).sin;
  if (!any(abs(angle) > detail::kLargestFastArgument)) return sine;
  return detail::mend_large(angle, sine, libm::sine);
}

template <bool Exact> Lanes<Exact> cos(const Lanes<Exact>& angle) {
  if constexpr (Exact) return detail::each_lane(angle, libm::cosine);
  const Lanes<Exact> cosine = detail::fast_sin_cos(angle).cos;
  if (!any(abs(angle) > detail::kLargestFastArgument)) return cosine;
  return detail::mend_large(angle, cosine, libm::cosine);
}

template <bool Exact> SinCos<Lanes<Exact>> sin_cos(const Lanes<Exact>& angle) {
  if constexpr (Exact) return {sin(angle), cos(angle)};
  const SinCos<Lanes<Exact>> both = detail::fast_sin_cos(angle);
  if (!any(abs(angle) > detail::kLargestFastArgument)) return both;
  return {detail::mend_large(angle, both.sin, libm::sine),
          detail::mend_large(angle, both.cos, libm::cosine)};
}

// The same results as sin_cos, sooner if all the angles are small.
template <bool Exact> SinCos<Lanes<Exact>> sin_cos_near_zero(const Lanes<Exact>& angle) {
  if (Exact || any(abs(angle) > 0.78)) return sin_cos(angle);
  return detail::small_sin_cos(angle);
}

// Python's `value ** 2`, which is not always `value * value` to the last bit.
template <bool Exact> Lanes<Exact> pow2(const Lanes<Exact>& value) {
  if constexpr (Exact) return detail::each_lane(value, libm::square);
  return value * value;
}

template <bool Exact> Lanes<Exact> pow2_float32(const Lanes<Exact>& value) {
  if constexpr (Exact) return detail::each_lane(value, libm::square_float32);
  return to_float32(value * value);
}

// Python's `value % divisor`, for a positive divisor.
template <bool Exact> Lanes<Exact> modulo(const Lanes<Exact>& value, double divisor) {
  const auto exactly = [divisor](double lane) { return libm::modulo(lane, divisor); };
  if constexpr (Exact) return detail::each_lane(value, exactly);
  const Lanes<Exact> nearest = value * (1 / divisor) + detail::kRounder - detail::kRounder;
  Lanes<Exact> remainder = value - nearest * divisor;
  remainder = select(remainder < 0.0, remainder + divisor, remainder);
  if (!any(abs(value) > detail::kLargestFastArgument)) return remainder;
  return detail::mend_large(value, remainder, exactly);
}

}  // namespace envbatch::ENVBATCH_ISA
