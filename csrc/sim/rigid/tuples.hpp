// Short vectors and symmetric matrices of lanes.
#pragma once

#include "sim/rigid/lanes.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

#define RIGID_EACH(index, count) RIGID_UNROLL for (int index = 0; index < (count); ++index)

// NOLINTNEXTLINE(bugprone-reserved-identifier): it objects to the compiler's own copy constructor
template <class Real, int Size> struct Tuple {
  using Mask = typename Real::Mask;

  // As with lanes, a product that is added is fused.
  struct Scaled {
    Real factor;
    const Tuple& tuple;

    RIGID_INLINE operator Tuple() const {
      Tuple result;
      RIGID_EACH(i, Size) result[i] = factor * tuple[i];
      return result;
    }
  };

  Real at[Size];

  RIGID_INLINE Real& operator[](int index) { return at[index]; }
  RIGID_INLINE const Real& operator[](int index) const { return at[index]; }

  RIGID_INLINE static Tuple zero() {
    Tuple result;
    RIGID_EACH(i, Size) result[i] = 0.0;
    return result;
  }

  template <int First, int Count> RIGID_INLINE Tuple<Real, Count> part() const {
    Tuple<Real, Count> result;
    RIGID_EACH(i, Count) result[i] = at[First + i];
    return result;
  }

#define RIGID_ELEMENTWISE(signature, element) \
  RIGID_INLINE friend Tuple signature {       \
    Tuple result;                             \
    RIGID_EACH(i, Size) result[i] = element;  \
    return result;                            \
  }
  RIGID_ELEMENTWISE(operator-(const Tuple & a), -a[i])
  RIGID_ELEMENTWISE(operator+(const Tuple & a, const Tuple & b), a[i] + b[i])
  RIGID_ELEMENTWISE(operator-(const Tuple & a, const Tuple & b), a[i] - b[i])
  RIGID_ELEMENTWISE(operator+(const Tuple & a, const Scaled & b), a[i] + b.factor * b.tuple[i])
  RIGID_ELEMENTWISE(operator-(const Tuple & a, const Scaled & b), a[i] - b.factor * b.tuple[i])
  RIGID_ELEMENTWISE(select(Mask mask, const Tuple& a, const Tuple& b), select(mask, a[i], b[i]))
#undef RIGID_ELEMENTWISE

  RIGID_INLINE friend Scaled operator*(Real factor, const Tuple& tuple) { return {factor, tuple}; }
  template <class Term> RIGID_INLINE void operator+=(const Term& term) { *this = *this + term; }
  template <class Term> RIGID_INLINE void operator-=(const Term& term) { *this = *this - term; }

  RIGID_INLINE friend Real dot(const Tuple& a, const Tuple& b) {
    if constexpr (Size == 6) {
      // Two short chains are sooner done than a long one.
      return (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) + (a[3] * b[3] + a[4] * b[4] + a[5] * b[5]);
    } else {
      Real total = a[0] * b[0];
      RIGID_EACH(i, Size - 1) total += a[i + 1] * b[i + 1];
      return total;
    }
  }
};

template <class Real, int First, int Second>
RIGID_INLINE Tuple<Real, First + Second> join(const Tuple<Real, First>& a,
                                              const Tuple<Real, Second>& b) {
  Tuple<Real, First + Second> result;
  RIGID_EACH(i, First) result[i] = a[i];
  RIGID_EACH(i, Second) result[First + i] = b[i];
  return result;
}

template <class Real>
RIGID_INLINE Tuple<Real, 3> cross(const Tuple<Real, 3>& a, const Tuple<Real, 3>& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// In a plane, a tuple of one is a vector along the plane's normal.
template <class Real>
RIGID_INLINE Tuple<Real, 1> cross(const Tuple<Real, 2>& a, const Tuple<Real, 2>& b) {
  return {a[0] * b[1] - a[1] * b[0]};
}
template <class Real>
RIGID_INLINE Tuple<Real, 2> cross(const Tuple<Real, 1>& a, const Tuple<Real, 2>& b) {
  return {-a[0] * b[1], a[0] * b[0]};
}
template <class Real>
RIGID_INLINE Tuple<Real, 2> cross(const Tuple<Real, 2>& a, const Tuple<Real, 1>& b) {
  return {a[1] * b[0], -a[0] * b[0]};
}

template <class Real, int Size> struct Symmetric {
  using Column = Tuple<Real, Size>;

  static constexpr int kCount = Size * (Size + 1) / 2;

  Real lower[kCount];

  static constexpr int place(int row, int column) {
    return row >= column ? row * (row + 1) / 2 + column : column * (column + 1) / 2 + row;
  }
  RIGID_INLINE Real& operator()(int row, int column) { return lower[place(row, column)]; }
  RIGID_INLINE const Real& operator()(int row, int column) const {
    return lower[place(row, column)];
  }

  // Copies are written out, as GCC would otherwise take the whole matrix out of its registers.
  Symmetric() = default;
  RIGID_INLINE Symmetric(const Symmetric& other) { *this = other; }
  RIGID_INLINE Symmetric& operator=(const Symmetric& other) {
    RIGID_EACH(i, kCount) lower[i] = other.lower[i];
    return *this;
  }

  RIGID_INLINE static Symmetric zero() {
    Symmetric result;
    RIGID_EACH(i, kCount) result.lower[i] = 0.0;
    return result;
  }

  RIGID_INLINE Column operator*(const Column& x) const {
    Column result;
    RIGID_EACH(i, Size) {
      result[i] = (*this)(i, 0) * x[0];
      RIGID_EACH(j, Size - 1) result[i] += (*this)(i, j + 1) * x[j + 1];
    }
    return result;
  }

  RIGID_INLINE void operator+=(const Symmetric& other) {
    RIGID_EACH(i, kCount) lower[i] += other.lower[i];
  }

  // The lower triangle of a b', for outer products that are symmetric, alone or in their sum.
  RIGID_INLINE void add_outer(const Column& a, const Column& b) {
    RIGID_EACH(i, Size) RIGID_EACH(j, i + 1) (*this)(i, j) += a[i] * b[j];
  }
  RIGID_INLINE void subtract_outer(const Column& a, const Column& b) {
    RIGID_EACH(i, Size) RIGID_EACH(j, i + 1) (*this)(i, j) -= a[i] * b[j];
  }

  template <int Count> RIGID_INLINE Symmetric<Real, Count> last() const {
    Symmetric<Real, Count> result;
    RIGID_EACH(i, Count) RIGID_EACH(j, i + 1) {
      result(i, j) = (*this)(Size - Count + i, Size - Count + j);
    }
    return result;
  }
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
