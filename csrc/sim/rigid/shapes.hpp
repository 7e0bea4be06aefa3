// Where planes, spheres and capsules touch. Each function hands its contacts to `found`.
#pragma once

#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// In the lanes that do not have it, its numbers are still finite.
template <class S> struct Contact {
  typename S::Mask exists;
  typename S::Real distance;
  // Midway between the surfaces, and from the first geom to the second.
  typename S::Vector point, normal;
  // The first tangent lies towards this, if it is given.
  const typename S::Vector* heading = nullptr;
};

template <class S> struct Shape {
  const Geom& geom;
  const typename S::Vector &centre, &axis;
};

// Stand for "no length", in the face of rounding.
template <class Real> inline constexpr double kTiny = Real::either(1e-14, 1e-7);

template <class S, class Found>
RIGID_INLINE void plane_and_ball(const Shape<S>& plane, const typename S::Vector& centre,
                                 const typename S::Real& radius, const Number& margin,
                                 const typename S::Vector* heading, const Found& found) {
  const auto distance = dot(centre - plane.centre, plane.axis) - radius;
  const auto exists = distance < margin;
  if (!any(exists)) return;
  found({exists, distance, centre - (radius + 0.5 * distance) * plane.axis, plane.axis, heading});
}

template <class S, class Found>
RIGID_INLINE void plane_and_capsule(const Shape<S>& plane, const Shape<S>& capsule,
                                    const Number& margin, const Found& found) {
  RIGID_TYPES_OF(S);
  const Real half = capsule.geom.half_length, radius = capsule.geom.radius;
  plane_and_ball(plane, capsule.centre + half * capsule.axis, radius, margin, &capsule.axis, found);
  plane_and_ball(plane, capsule.centre - half * capsule.axis, radius, margin, &capsule.axis, found);
}

// The balls of the two shapes' radii around these points.
template <class S, class Found>
RIGID_INLINE void two_balls(const Shape<S>& first, const typename S::Vector& from,
                            const Shape<S>& second, const typename S::Vector& to,
                            const Number& margin, typename S::Mask wanted, const Found& found) {
  RIGID_TYPES_OF(S);
  const Vector between = to - from;
  const Real radii = Real(first.geom.radius) + second.geom.radius, reach = radii + margin;
  const Real squared = dot(between, between);
  const Mask exists = wanted & (squared < reach * reach);
  if (!any(exists)) return;

  const Real length = sqrt(squared), distance = length - radii;
  const Mask coincide = length < kTiny<Real>;
  Vector normal = select(coincide, 0.0, 1.0 / length) * between;
  // They part across both axes. In a plane that is a direction in which nothing moves.
  if constexpr (S::kIsSolid) {
    if (any(coincide)) {
      const Vector across = cross(first.axis, second.axis);
      const Real size = sqrt(dot(across, across));
      const Vector way = select(size < kTiny<Real>, Vector{1.0, 0.0, 0.0}, 1.0 / size * across);
      normal = select(coincide, way, normal);
    }
  }
  found({exists, distance, from + (first.geom.radius + 0.5 * distance) * normal, normal});
}

template <class S>
RIGID_INLINE typename S::Vector nearest_on(const Shape<S>& capsule,
                                           const typename S::Vector& point) {
  const typename S::Real half = capsule.geom.half_length;
  return capsule.centre +
         clamp(dot(point - capsule.centre, capsule.axis), -half, half) * capsule.axis;
}

// Side by side they touch along a line, for which its two ends stand.
template <class S, class Found>
[[gnu::noinline]] void parallel_capsules(const Shape<S>& first, const Shape<S>& second,
                                         const Number& margin, typename S::Mask wanted,
                                         const Found& found) {
  RIGID_TYPES_OF(S);
  for (const double side : {-1.0, 1.0}) {
    const Vector tip = second.centre + Real(side) * second.geom.half_length * second.axis;
    const Vector near = nearest_on(first, tip);
    const Mask juts_out = abs(dot(tip - first.centre, first.axis)) > first.geom.half_length;
    two_balls(first, near, second, select(juts_out, nearest_on(second, near), tip), margin, wanted,
              found);
  }
}

template <class S, class Found>
RIGID_INLINE void two_capsules(const Shape<S>& first, const Shape<S>& second, const Pair& pair,
                               const Found& found) {
  RIGID_TYPES_OF(S);
  const Number& margin = pair.softness.margin;
  const Real half = first.geom.half_length, other_half = second.geom.half_length;
  const Vector between = second.centre - first.centre;
  const Real cosine = dot(first.axis, second.axis);
  const Real along = dot(first.axis, between), other_along = dot(second.axis, between);
  const auto across = cross(first.axis, second.axis);
  const Real sine_squared = dot(across, across);
  const Mask are_parallel = sine_squared < pair.parallel_below;

  // The nearest point of the first line, of the second capsule to that, and of the first to that.
  Real on_first = clamp((along - cosine * other_along) / max(sine_squared, 1e-30), -half, half);
  const Real on_second = clamp(cosine * on_first - other_along, -other_half, other_half);
  on_first = clamp(along + cosine * on_second, -half, half);
  two_balls(first, first.centre + on_first * first.axis, second,
            second.centre + on_second * second.axis, margin, ~are_parallel, found);
  if (any(are_parallel)) parallel_capsules(first, second, margin, are_parallel, found);
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
