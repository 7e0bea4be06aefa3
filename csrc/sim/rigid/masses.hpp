// What follows from an env's constants alone: the mass of each link, from those of its bodies.
#pragma once

#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// A body's moments about its own centre, in the frame of its link.
template <class S> typename S::Moments own_moments(const Work<S>& work, Index body) {
  auto moments = S::Moments::zero();
  for (int i = 0; i < 3; ++i) {
    const auto axis = S::spin(work.model.bodies[body].principal_axes[i]);
    moments.add_outer(work.body_inertia[body][i] * axis, axis);
  }
  return moments;
}

template <class S> void weld_masses(Work<S>& work) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  for (auto& link : work.masses) link = {0.0, Vector::zero(), S::Moments::zero()};
  for (Index body = 0; body < model.bodies.size(); ++body) {
    auto& link = work.masses[model.bodies[body].link];
    link.mass += work.body_mass[body];
    link.centre += work.body_mass[body] * S::vector(model.bodies[body].centre);
  }
  for (auto& link : work.masses) link.centre = 1.0 / max(link.mass, 1e-30) * link.centre;
  for (Index body = 0; body < model.bodies.size(); ++body) {
    auto& link = work.masses[model.bodies[body].link];
    const Vector offset = S::vector(model.bodies[body].centre) - link.centre;
    link.moments += own_moments(work, body);
    S::add_point(link.moments, offset, work.body_mass[body] * offset);
  }

  for (Index link = 1; link < model.links.size(); ++link) {
    const Range joints = model.links[link].joints;
    for (Index index = joints.first; index < joints.end; ++index) {
      const Joint& joint = model.joints[index];
      if (joint.stored_inertia.wide < 0) continue;
      work.armature[joint.dof] = joint.stored_inertia - work.masses[link].mass;
    }
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
