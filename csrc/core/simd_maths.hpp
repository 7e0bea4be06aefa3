// Functions on Lanes: the C library's, lane by lane, when exact, and otherwise plain arithmetic
// with an absolute error of a few times 1e-16.
#pragma once

#include "core/libm.hpp"
#include "core/simd.hpp"
#include "core/sine_series.hpp"

namespace envbatch::ENVBATCH_ISA {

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
  std::uint64_t bits[kLanes], differences = 0;
  std::memcpy(bits, values, sizeof bits);
  for (const std::uint64_t lane : bits) differences |= lane ^ bits[0];
  if (differences == 0) return Real(function(values[0]));
  for (double& value : values) value = function(value);
  return Real::load(values);
}

// Decided lane by lane, so that an env's result never depends on its neighbours.
template <class Real, class Function>
[[gnu::noinline, gnu::cold]] Real mend_large(Real argument, Real result, Function function) {
  return select(abs(argument) > kLargestFastArgument, each_lane(argument, function), result);
}

// Estrin's scheme, whose chain of dependent operations is half as long as Horner's.
template <class Real> Real polynomial(const double (&terms)[8], const Real& x) {
  const Real x2 = x * x;
  const auto four_from = [&](int first) {
    return terms[first] + terms[first + 1] * x + (terms[first + 2] + terms[first + 3] * x) * x2;
  };
  return four_from(0) + four_from(4) * (x2 * x2);
}

template <class Real> SinCos<Real> sin_cos_within_quarter_turn(const Real& angle) {
  const Real squared = angle * angle;
  return {angle + angle * squared * polynomial(kSineSeries, squared),
          1.0 + squared * polynomial(kCosineSeries, squared)};
}

template <class Real> SinCos<Real> fast_sin_cos(const Real& angle) {
  // The first part of pi is short enough that its multiples are exact.
  constexpr double kPiHead = 0x1.921fb544p+1, kPiTail = 0x1.0b4611a626331p-33;
  const Real rounded = angle * (1 / kPi) + kRounder;
  const Real half_turns = rounded - kRounder;
  const auto [sine, cosine] =
      sin_cos_within_quarter_turn(angle - half_turns * kPiHead - half_turns * kPiTail);

  const auto negate_if_odd = [](Doubles x, Doubles count) {
    return (Doubles)((Bits)x ^ (Bits)count << 63);
  };
  return {each_register<Real>(negate_if_odd, sine, rounded),
          each_register<Real>(negate_if_odd, cosine, rounded)};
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
  if (Exact || any(abs(angle) > 1.5)) return sin_cos(angle);
  return detail::sin_cos_within_quarter_turn(angle);
}

// A value to divide by several times. Unless exact, that takes one division and then products.
template <class Real> class Divisor {
 public:
  explicit Divisor(const Real& value) : operand_(Real::kExact ? value : 1.0 / value) {}

  friend Real operator/(const Real& value, const Divisor& divisor) {
    return Real::kExact ? value / divisor.operand_ : value * divisor.operand_;
  }

 private:
  Real operand_;
};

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
