// The rows of joints and tendons that are at their limits.
#pragma once

#include "sim/rigid/rows.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// A value between two bounds, of which only the nearer can act.
template <class Real> struct Bounded {
  Real distance, sign;
  typename Real::Mask is_near;

  RIGID_INLINE Bounded(const Real& value, const Limit& limit) {
    const Real above = value - limit.low, below = limit.high - value;
    distance = min(above, below);
    sign = select(above < below, Real(1.0), -1.0);
    is_near = distance < limit.softness.margin;
  }
};

template <class S> void limit_tendon(Work<S>& work, const Limit& limit) {
  RIGID_TYPES_OF(S);
  const Bounded<Real> length(work.tendon_lengths[limit.of], limit);
  if (!any(length.is_near)) return;
  for (Real& each : work.spare) each = 0.0;
  const Range terms = work.model.tendons[limit.of].terms;
  for (Index each = terms.first; each < terms.end; ++each) {
    const TendonTerm& term = work.model.tendon_terms[each];
    work.spare[term.dof] += length.sign * term.factor;
  }
  const Spring<Real> spring(limit.softness, length.is_near, length.distance);
  add_coupled_row(work, length.is_near, spring.aim(length.sign * work.tendon_speeds[limit.of]),
                  spring.weight());
}

template <class S> void limit_ball(Work<S>& work, const Limit& limit) {
  RIGID_TYPES_OF(S);
  const Joint& joint = work.model.joints[limit.of];
  const auto turn = Quaternion<Real>::at(&work.qpos[joint.position]).normalised().logarithm();
  const Real angle = sqrt(dot(turn, turn)), distance = limit.high - angle;
  const Mask is_near = distance < limit.softness.margin;
  if (!any(is_near)) return;
  for (Real& each : work.spare) each = 0.0;
  Real velocity = 0.0;
  for (int i = 0; i < 3; ++i) {
    work.spare[joint.dof + i] = -turn[i] / max(angle, 1e-18);
    velocity += work.spare[joint.dof + i] * work.qvel[joint.dof + i];
  }
  const Spring<Real> spring(limit.softness, is_near, distance);
  add_coupled_row(work, is_near, spring.aim(velocity), spring.weight());
}

template <class S> void find_limits(Work<S>& work) {
  RIGID_TYPES_OF(S);
  for (const Limit& limit : work.model.limits) {
    if (limit.kind == Limit::kScalar) {
      const Joint& joint = work.model.joints[limit.of];
      const Bounded<Real> position(work.qpos[joint.position], limit);
      if (!any(position.is_near)) continue;
      const Spring<Real> spring(limit.softness, position.is_near, position.distance);
      auto& row = work.limit_rows.push();
      row.aim = spring.aim(position.sign * work.qvel[joint.dof]);
      row.weight = spring.weight();
      row.sign = position.sign;
      row.dof = joint.dof;
    } else if (limit.kind == Limit::kTendon) {
      limit_tendon(work, limit);
    } else if constexpr (S::kIsSolid) {
      limit_ball(work, limit);
    }
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
