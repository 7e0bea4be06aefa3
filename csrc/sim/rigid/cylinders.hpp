// Where a cylinder touches a plane or a sphere. Flat models have no cylinders.
#pragma once

#include "sim/rigid/shapes.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// The lowest point of each rim, and two more that make a triangle on the lower one, to stand on.
template <class S, class Found>
void plane_and_cylinder(const Shape<S>& plane, const Shape<S>& cylinder,
                        const typename S::Vector& side, const Number& margin, const Found& found) {
  RIGID_TYPES_OF(S);
  const Real radius = cylinder.geom.radius, half = cylinder.geom.half_length;
  const Vector down = select(dot(cylinder.axis, plane.axis) > 0.0, -cylinder.axis, cylinder.axis);
  // By cross products, which keep it at right angles to the axis when it is nearly nothing.
  const Vector slope = cross(down, cross(down, plane.axis));
  const Real size = sqrt(dot(slope, slope));
  const Vector outward = select(size < kTiny<Real>, side, 1.0 / max(size, kTiny<Real>) * slope);
  const Vector sideways = 0.8660254037844386 * radius * cross(outward, down);
  const Vector base = cylinder.centre + half * down, behind = base - 0.5 * radius * outward;
  for (const Vector& point :
       {base + radius * outward, cylinder.centre - half * down + radius * outward,
        behind + sideways, behind - sideways}) {
    plane_and_ball(plane, point, 0.0, margin, nullptr, found);
  }
}

template <class S, class Found>
void ball_and_cylinder(const Shape<S>& ball, const Shape<S>& cylinder, const Number& margin,
                       const Found& found) {
  RIGID_TYPES_OF(S);
  const Vector offset = ball.centre - cylinder.centre;
  const Real height = dot(offset, cylinder.axis);
  const Vector radial = offset - height * cylinder.axis;
  const Real reach = sqrt(dot(radial, radial));
  const Real past_side = reach - cylinder.geom.radius;
  const Real past_cap = abs(height) - cylinder.geom.half_length;

  const Mask is_past_rim = (past_side > 0.0) & (past_cap > 0.0), is_by_side = past_cap < past_side;
  const Real clearance = select(is_past_rim, sqrt(past_side * past_side + past_cap * past_cap),
                                max(past_side, past_cap));
  const Real distance = clearance - ball.geom.radius;
  if (!any(distance < margin)) return;
  const Real inverse = 1.0 / max(clearance, 1e-18);
  const Real out = select(is_past_rim, past_side * inverse, select(is_by_side, Real(1.0), 0.0));
  const Real up = select(is_past_rim, past_cap * inverse, select(is_by_side, Real(0.0), 1.0));
  const Vector outward =
      Vector(out / max(reach, 1e-18) * radial) + select(height < 0.0, -up, up) * cylinder.axis;
  found({distance < margin, distance, ball.centre - (ball.geom.radius + 0.5 * distance) * outward,
         -outward});
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
