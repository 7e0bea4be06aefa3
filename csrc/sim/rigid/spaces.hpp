// The two geometries that every stage is written over. A model that moves in one plane is Flat, and
// needs a quarter of the arithmetic of a Solid one.
//
// A screw is a velocity, an acceleration or a force of a body: the angular part and then the linear
// one, along the world's axes and about one origin for the whole env.
#pragma once

#include "sim/rigid/angles.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

template <class T, int Spins, int Directions> struct Space {
  static constexpr bool kIsSolid = Directions == 3;
  static constexpr int kSpins = Spins, kDirections = Directions;

  using Real = Lanes<T>;
  using Mask = typename Real::Mask;
  using Spin = Tuple<Real, Spins>;
  using Vector = Tuple<Real, Directions>;
  using Screw = Tuple<Real, Spins + Directions>;
  using Moments = Symmetric<Real, Spins>;
  using Inertia = Symmetric<Real, Spins + Directions>;

  // The parts of three numbers that lie in this space.
  template <class Three> RIGID_INLINE static Vector vector(const Three& values) {
    Vector result;
    RIGID_EACH(i, Directions) result[i] = values[i];
    return result;
  }
  template <class Three> RIGID_INLINE static Spin spin(const Three& values) {
    Spin result;
    RIGID_EACH(i, Spins) result[i] = values[3 - Spins + i];
    return result;
  }

  RIGID_INLINE static Spin angular(const Screw& screw) { return screw.template part<0, Spins>(); }
  RIGID_INLINE static Vector linear(const Screw& screw) {
    return screw.template part<Spins, Directions>();
  }
  RIGID_INLINE static Vector velocity_at(const Screw& motion, const Vector& point) {
    return linear(motion) + cross(angular(motion), point);
  }
  RIGID_INLINE static Screw force_at(const Vector& point, const Vector& force) {
    return join(cross(point, force), force);
  }
};

template <class T> struct Solid : Space<T, 3, 3> {
  using Base = Space<T, 3, 3>;
  using Real = typename Base::Real;
  using Vector = typename Base::Vector;
  using Screw = typename Base::Screw;
  using Moments = typename Base::Moments;

  struct Rotation {
    Vector x, y, z;

    RIGID_INLINE static Rotation none() {
      return {{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 0.0, 1.0}};
    }
    RIGID_INLINE static Rotation of(const Axes& axes) {
      return {Base::vector(axes[0]), Base::vector(axes[1]), Base::vector(axes[2])};
    }
    RIGID_INLINE static Rotation of(const Quaternion<Real>& turn) {
      const Vector v = turn.v, twice = v + v, w = turn.w * twice;
      const Real base = turn.w * turn.w - dot(v, v);
      return {{base + twice[0] * v[0], twice[0] * v[1] + w[2], twice[0] * v[2] - w[1]},
              {twice[0] * v[1] - w[2], base + twice[1] * v[1], twice[1] * v[2] + w[0]},
              {twice[0] * v[2] + w[1], twice[1] * v[2] - w[0], base + twice[2] * v[2]}};
    }

    RIGID_INLINE Vector operator*(const Vector& v) const {
      return Vector(v[0] * x) + v[1] * y + v[2] * z;
    }
    RIGID_INLINE Rotation operator*(const Rotation& other) const {
      return {*this * other.x, *this * other.y, *this * other.z};
    }
    RIGID_INLINE Vector spin(const Triple& local) const { return *this * Base::vector(local); }

    // Turns about a hinge by a point of the unit circle, and gives the hinge's axis.
    RIGID_INLINE Vector hinge(const Joint& joint, const Tuple<Real, 2>& by) {
      const Rotation rest = *this * of(joint.rest);
      x = Vector(by[0] * rest.x) + by[1] * rest.y;
      y = Vector(by[0] * rest.y) - by[1] * rest.x;
      return z = rest.z;
    }

    RIGID_INLINE Moments operator*(const Moments& local) const {
      Moments result;
      RIGID_EACH(i, 3) {
        const Vector half = local * Vector{x[i], y[i], z[i]};
        RIGID_EACH(j, i + 1) result(i, j) = dot(half, Vector{x[j], y[j], z[j]});
      }
      return result;
    }
  };

  // The rate at which a motion that is fixed in a body changes.
  RIGID_INLINE static Screw carried(const Screw& body, const Screw& motion) {
    return join(cross(Base::angular(body), Base::angular(motion)),
                cross(Base::angular(body), Base::linear(motion)) +
                    cross(Base::linear(body), Base::angular(motion)));
  }

  // The moments of a mass at a place, given their product.
  RIGID_INLINE static void add_point(Moments& moments, const Vector& place, const Vector& product) {
    RIGID_EACH(i, 3) {
      const int j = (i + 1) % 3, k = (i + 2) % 3;
      moments(i, i) = moments(i, i) + place[j] * product[j] + place[k] * product[k];
      moments(i, j) -= place[i] * product[j];
    }
  }

  RIGID_INLINE static void add_lever(typename Base::Inertia& inertia, const Vector& product) {
    RIGID_EACH(i, 3) {
      const int j = (i + 1) % 3, k = (i + 2) % 3;
      inertia(i, 3 + j) -= product[k];
      inertia(i, 3 + k) += product[j];
    }
  }
};

template <class T> struct Flat : Space<T, 1, 2> {
  using Base = Space<T, 1, 2>;
  using Real = typename Base::Real;
  using Spin = typename Base::Spin;
  using Vector = typename Base::Vector;
  using Screw = typename Base::Screw;
  using Moments = typename Base::Moments;

  struct Rotation {
    Vector x;

    RIGID_INLINE static Rotation none() { return {{1.0, 0.0}}; }

    RIGID_INLINE Vector operator*(const Vector& v) const {
      return {x[0] * v[0] - x[1] * v[1], x[1] * v[0] + x[0] * v[1]};
    }
    RIGID_INLINE Spin spin(const Triple& local) const { return Base::spin(local); }

    RIGID_INLINE Spin hinge(const Joint& joint, const Tuple<Real, 2>& by) {
      x = *this * Vector{by[0], by[1] * joint.axis[2]};
      return spin(joint.axis);
    }

    RIGID_INLINE Moments operator*(const Moments& local) const { return local; }
  };

  RIGID_INLINE static Screw carried(const Screw& body, const Screw& motion) {
    return {0.0, body[2] * motion[0] - body[0] * motion[2],
            body[0] * motion[1] - body[1] * motion[0]};
  }

  RIGID_INLINE static void add_point(Moments& moments, const Vector& place, const Vector& product) {
    moments(0, 0) = moments(0, 0) + place[0] * product[0] + place[1] * product[1];
  }

  RIGID_INLINE static void add_lever(typename Base::Inertia& inertia, const Vector& product) {
    inertia(0, 1) -= product[1];
    inertia(0, 2) += product[0];
  }
};

// Opens a template over a space S.
#define RIGID_TYPES_OF(S)                             \
  using Real [[maybe_unused]] = typename S::Real;     \
  using Mask [[maybe_unused]] = typename S::Mask;     \
  using Spin [[maybe_unused]] = typename S::Spin;     \
  using Vector [[maybe_unused]] = typename S::Vector; \
  using Screw [[maybe_unused]] = typename S::Screw

}  // namespace envbatch::rigid::ENVBATCH_ISA
