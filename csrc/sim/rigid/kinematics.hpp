// From the joints' positions and velocities to each link's frame and motion, and each dof's axis.
#pragma once

#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// These axes never change.
template <class S> void lay_rails(Work<S>& work) {
  for (const Link& link : work.model.links) {
    for (Index rail = 0; rail < link.rails; ++rail) {
      const Joint& joint = work.model.joints[link.joints.first + rail];
      work.dofs[joint.dof].axis = join(S::Spin::zero(), S::vector(joint.axis));
    }
  }
}

template <class S>
RIGID_INLINE void pass_joint(Work<S>& work, Index index, typename Work<S>::Motion& motion) {
  RIGID_TYPES_OF(S);
  const Joint& joint = work.model.joints[index];
  auto& frame = motion.frame;
  const Real* const speeds = &work.qvel[joint.dof];
  auto* const dofs = &work.dofs[joint.dof];
  Screw added = Screw::zero();

  if (joint.kind == Joint::kHinge) {
    frame.place = frame.locate(joint.offset);
    const Spin spin = frame.rotation.hinge(joint, work.turns[index]);
    const Screw axis = join(spin, cross(frame.place, spin));
    dofs->axis = axis;
    added = *speeds * axis;
  } else if (joint.kind == Joint::kSlide) {
    const Vector direction = frame.rotation * S::vector(joint.axis);
    const Screw axis = join(Spin::zero(), direction);
    frame.place += (work.qpos[joint.position] - joint.zero) * direction;
    dofs->axis = axis;
    added = *speeds * axis;
  } else if constexpr (S::kIsSolid) {
    using Rotation = typename S::Rotation;
    const auto turn = Quaternion<Real>::at(&work.qpos[joint.position]).normalised();
    frame.place = frame.locate(joint.offset);
    frame.rotation = frame.rotation * Rotation::of(joint.rest) * Rotation::of(turn);
    const auto add = [&](int dof, const Vector& spin) {
      dofs[dof].axis = join(spin, cross(frame.place, spin));
      added += speeds[dof] * dofs[dof].axis;
    };
    add(0, frame.rotation.x), add(1, frame.rotation.y), add(2, frame.rotation.z);
  }
  motion.drift += S::carried(motion.velocity, added);
  motion.velocity += added;
}

template <class S> void find_motions(Work<S>& work) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  // Apart from the walk down the tree, these do not wait for each other.
  for (Index index = 0; index < model.joints.size(); ++index) {
    const Joint& joint = model.joints[index];
    if (joint.kind != Joint::kHinge) continue;
    work.turns[index] = on_circle<Real>(work.qpos[joint.position] - joint.zero);
  }

  work.motions[0] = {{S::Rotation::none(), Vector::zero()},
                     Screw::zero(),
                     join(Spin::zero(), -S::vector(work.gravity))};
  for (Index index = 1; index < model.links.size(); ++index) {
    const Link& link = model.links[index];
    auto motion = work.motions[link.parent];
    for (Index rail = 0; rail < link.rails; ++rail) {
      const Joint& joint = model.joints[link.joints.first + rail];
      motion.frame.place += (work.qpos[joint.position] - joint.zero) * S::vector(joint.axis);
      motion.velocity += work.qvel[joint.dof] * work.dofs[joint.dof].axis;
    }
    if (index == 1) {
      work.origin = motion.frame.place;
      work.motions[0].frame.place = -work.origin;
      motion.frame.place = Vector::zero();
    }
    for (Index joint = link.joints.first + link.rails; joint < link.joints.end; ++joint) {
      pass_joint(work, joint, motion);
    }
    work.motions[index] = motion;
  }

  for (Index index = 0; index < model.tendons.size(); ++index) {
    Real length = 0.0, speed = 0.0;
    const Range terms = model.tendons[index].terms;
    for (Index each = terms.first; each < terms.end; ++each) {
      const TendonTerm& term = model.tendon_terms[each];
      length += term.factor * work.qpos[term.position];
      speed += term.factor * work.qvel[term.dof];
    }
    work.tendon_lengths[index] = length;
    work.tendon_speeds[index] = speed;
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
