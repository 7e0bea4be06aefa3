// Where a capsule touches a cylinder, however deep.
//
// The distance between two convex shapes is the widest gap between their shadows on any direction,
// and is negative if they overlap. For a line segment and a cylinder, few directions can be that.
#pragma once

#include "sim/rigid/shapes.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// It works in the cylinder's frame, mirrored so that the capsule's centre is not below the middle.
template <class S> class CapsuleAndCylinder {
  RIGID_TYPES_OF(S);

 public:
  CapsuleAndCylinder(const Shape<S>& capsule, const Shape<S>& cylinder, const Vector& side)
      : origin_(cylinder.centre),
        radius_(cylinder.geom.radius),
        height_(cylinder.geom.half_length),
        half_(capsule.geom.half_length),
        thickness_(capsule.geom.radius) {
    const Vector offset = capsule.centre - origin_;
    const Vector up = select(dot(offset, cylinder.axis) < 0.0, -cylinder.axis, cylinder.axis);
    frame_ = {side, cross(cylinder.axis, side), up};
    centre_ = {dot(offset, frame_.x), dot(offset, frame_.y), dot(offset, up)};
    axis_ = {dot(capsule.axis, frame_.x), dot(capsule.axis, frame_.y), dot(capsule.axis, up)};
  }

  template <class Found> void collide(const Pair& pair, const Found& found) {
    const Real reach = thickness_ + pair.softness.margin;
    try_against_end({0.0, 0.0, 1.0});
    for (const double end : {-1.0, 1.0}) try_end(end * half_);
    const Real tilt = sqrt(axis_[0] * axis_[0] + axis_[1] * axis_[1]);
    const Vector across =
        select(tilt < kTiny<Real>, Vector{1.0, 0.0, 0.0}, unit({-axis_[1], axis_[0], 0.0}));
    const Vector outward = select(dot(centre_, across) < 0.0, -across, across);
    try_direction(outward,
                  -(centre_[0] * axis_[0] + centre_[1] * axis_[1]) / max(tilt * tilt, 1e-30));
    if (!any(gap_ < reach)) return;
    try_rim(outward, tilt);

    const Mask exists = gap_ < reach;
    const Mask may_lie =
        exists & (normal_[2] > kFacesCap) & (axis_[2] * axis_[2] < pair.parallel_below);
    const Mask lies = any(may_lie) ? lie_on_cap(may_lie, reach, found) : Mask{};
    report(exists & ~lies, gap_, normal_, along_, found);
  }

 private:
  // The cosine beyond which MuJoCo takes a contact to be with the cap's face.
  static constexpr double kFacesCap = 0.996;
  static constexpr int kCapSides = 16;

  static Vector unit(const Vector& vector) {
    return 1.0 / max(sqrt(dot(vector, vector)), 1e-18) * vector;
  }

  // `along` is where on the capsule's axis the contact would be.
  void try_direction(const Vector& normal, const Real& along) {
    const Real flat = sqrt(normal[0] * normal[0] + normal[1] * normal[1]);
    const Real gap = dot(normal, centre_) - half_ * abs(dot(normal, axis_)) - radius_ * flat -
                     height_ * abs(normal[2]);
    const Mask is_wider = (gap > gap_) & (dot(normal, normal) > 0.5);
    gap_ = select(is_wider, gap, gap_);
    normal_ = select(is_wider, normal, normal_);
    along_ = select(is_wider, clamp(along, -half_, half_), along_);
  }

  // An end of the capsule against the side and the rim.
  void try_end(const Real& along) {
    const Vector end = centre_ + along * axis_, radial = unit({end[0], end[1], 0.0});
    try_against_end(radial);
    try_against_end(unit(end - radius_ * radial - Vector{0.0, 0.0, height_}));
  }

  void try_against_end(const Vector& normal) {
    try_direction(normal, select(dot(normal, axis_) < 0.0, half_, -half_));
  }

  // Seen along the capsule, its axis is a point and the rim an ellipse. Bisection finds the normal
  // at the nearest point of the ellipse, as (cosine, sine) from `outward`, not of unit length.
  void try_rim(const Vector& outward, const Real& tilt) {
    Vector upward = cross(axis_, outward);
    upward = select(dot(centre_, upward) < 0.0, -upward, upward);
    const Real u = dot(centre_, outward), w = dot(centre_, upward) - height_ * tilt;
    const Real major = radius_ * radius_, minor = major * axis_[2] * axis_[2],
               excess = major * tilt * tilt;
    Real sine = 0.5, stride = 0.5;
    for (int halving = 0; halving < Real::either(44, 21); ++halving) {
      const Real cosine = 1.0 - sine, c2 = cosine * cosine, s2 = sine * sine;
      const Real lean = u * sine - w * cosine, pull = excess * sine * cosine;
      const Mask widens = (lean < 0.0) | (lean * lean * (major * c2 + minor * s2) < pull * pull);
      // From between the rims the gap first narrows, and its best is past that dip.
      const Mask is_before_dip = u * minor * s2 * sine + w * major * c2 * cosine < 0.0;
      stride = 0.5 * stride;
      sine += select(widens | is_before_dip, stride, -stride);
    }
    const Vector normal = unit(Vector((1.0 - sine) * outward) + sine * upward);
    Vector rim = radius_ * unit({normal[0], normal[1], 0.0});
    rim[2] = select(normal[2] < 0.0, -height_, height_);
    try_direction(normal, dot(rim - centre_, axis_));
  }

  // The two ends of the stretch that is over the cap, which MuJoCo takes for a polygon. Gives the
  // lanes in which either touches.
  template <class Found> Mask lie_on_cap(Mask lanes, const Real& reach, const Found& found) const {
    const Real inner = radius_ * on_circle<Real>(kPi / kCapSides)[0];
    Real first = -half_, last = half_;
    for (int side = 0; side < kCapSides; ++side) {
      const auto out = on_circle<Real>((2 * side + 1) * kPi / kCapSides);
      const Real room = inner - dot(out, centre_.template part<0, 2>());
      const Real rate = dot(out, axis_.template part<0, 2>());
      first = select(rate < 0.0, max(first, room / rate), first);
      last = select(rate > 0.0, min(last, room / rate), last);
      lanes = lanes & ~((rate == 0.0) & (room < 0.0));
    }
    Mask touches{};
    for (const Real& end : {first, last}) {
      const Real along = clamp(end, -half_, half_), gap = centre_[2] + along * axis_[2] - height_;
      const Mask exists = lanes & (first <= last) & (gap < reach);
      report(exists, gap, {0.0, 0.0, 1.0}, along, found);
      touches = touches | exists;
    }
    return touches;
  }

  template <class Found>
  void report(Mask exists, const Real& gap, const Vector& normal, const Real& along,
              const Found& found) const {
    if (!any(exists)) return;
    const Real distance = gap - thickness_;
    const Vector point = centre_ + along * axis_ - (thickness_ + 0.5 * distance) * normal;
    found({exists, distance, origin_ + frame_ * point, -(frame_ * normal)});
  }

  const Vector origin_;
  const Real radius_, height_, half_, thickness_;
  typename S::Rotation frame_;
  Vector centre_, axis_;
  // The best so far.
  Real gap_ = -1e30, along_ = 0.0;
  Vector normal_ = Vector::zero();
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
