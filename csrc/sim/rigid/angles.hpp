// Sines, cosines and quaternions, in plain arithmetic so that they are the same on every machine.
#pragma once

#include "core/sine_series.hpp"
#include "sim/rigid/tuples.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// The cosine and then the sine.
template <class Real> RIGID_INLINE Tuple<Real, 2> on_circle(const Real& angle) {
  using Register = typename Real::Register;
  using Word = std::make_unsigned_t<typename Real::Word>;
  typedef Word Words __attribute__((vector_size(kRegisterBytes)));
  // Adding this rounds a value to an integer, which then stands in the low bits of the sum.
  constexpr double kRounder = Real::either(0x1.8p52, 0x1.8p23);
  constexpr double kPiHead = static_cast<typename Real::Scalar>(kPi);
  constexpr double kPiTail = kPi - kPiHead + 1.2246467991473532e-16;

  const Real rounded = angle * (1 / kPi) + kRounder, half_turns = rounded - kRounder;
  const Real rest = angle - half_turns * kPiHead - half_turns * kPiTail;
  const Real x = rest * rest, x2 = x * x;
  const auto series = [&](const double (&terms)[8]) -> Real {
    const auto two_from = [&](int first) -> Real { return terms[first] + terms[first + 1] * x; };
    if constexpr (!Real::kIsWide) return two_from(0) + (two_from(2) + two_from(4) * x2) * x2;
    return (two_from(0) + two_from(2) * x2) + (two_from(4) + two_from(6) * x2) * (x2 * x2);
  };
  const Real cosine = 1.0 + x * series(kCosineSeries), sine = rest + rest * x * series(kSineSeries);
  const Words sign = Words(rounded.values) << (8 * sizeof(Word) - 1);
  return {Register(Words(cosine.values) ^ sign), Register(Words(sine.values) ^ sign)};
}

// For tangents from 0 to 1. Two halvings of the angle leave a short series.
template <class Real> Real arc_tangent(Real tangent) {
  for (int halving = 0; halving < 2; ++halving) {
    tangent = tangent / (1.0 + sqrt(1.0 + tangent * tangent));
  }
  Real series = 0.0;
  for (int odd = 23; odd > 0; odd -= 2) series = 1.0 / odd - tangent * tangent * series;
  return 4.0 * tangent * series;
}

template <class Real> struct Quaternion {
  using Vector = Tuple<Real, 3>;

  Real w;
  Vector v;

  template <class T> RIGID_INLINE static Quaternion at(const T* values) {
    return {values[0], {values[1], values[2], values[3]}};
  }
  RIGID_INLINE void store(Real* values) const {
    values[0] = w;
    RIGID_EACH(i, 3) values[i + 1] = v[i];
  }

  RIGID_INLINE Quaternion operator*(const Quaternion& other) const {
    return {w * other.w - dot(v, other.v), cross(v, other.v) + w * other.v + other.w * v};
  }
  Quaternion inverse() const { return {w, -v}; }

  // One of no length stands for no turn.
  RIGID_INLINE Quaternion normalised() const {
    const Real squared = w * w + dot(v, v);
    const auto is_null = squared < 1e-30;
    const Real factor = select(is_null, Real(0.0), 1.0 / sqrt(squared));
    return {select(is_null, Real(1.0), w * factor), factor * v};
  }

  // The axis times the angle, the short way round.
  Vector logarithm() const {
    const Real sine = sqrt(dot(v, v));
    const Real angle = 4.0 * arc_tangent<Real>(sine / (1.0 + abs(w)));
    return select(w < 0.0, -angle, angle) / max(sine, 1e-18) * v;
  }
};

// A turn about a vector by its length.
template <class Real> class Turn {
 public:
  using Vector = Tuple<Real, 3>;

  RIGID_INLINE explicit Turn(const Vector& vector)
      : vector_(vector),
        squared_(max(1e-30, dot(vector, vector))),
        angle_(sqrt(squared_)),
        half_(on_circle<Real>(0.5 * angle_)) {}

  RIGID_INLINE Quaternion<Real> quaternion() const {
    return {half_[0], half_[1] / angle_ * vector_};
  }

  // How fast the vector changes while the turned body spins at this velocity, in its own frame.
  RIGID_INLINE Vector rate(const Vector& spin) const {
    const Real series =
        1.0 / 12 +
        squared_ * (1.0 / 720 + squared_ * (1.0 / 30'240 + squared_ * (1.0 / 1'209'600)));
    const Real closed = (half_[1] - 0.5 * angle_ * half_[0]) / (half_[1] * squared_);
    const Real factor = select(squared_ < Real::either(0.01, 1), series, closed);
    const Vector once = cross(vector_, spin);
    return spin + Real(0.5) * once + factor * cross(vector_, once);
  }

 private:
  Vector vector_;
  Real squared_, angle_;
  Tuple<Real, 2> half_;
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
