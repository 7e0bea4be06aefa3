// The forces of motors, dampers, springs and tendons, and those that the user applies.
#pragma once

#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// MuJoCo takes anything larger for a sign that the simulation has blown up.
template <class Real> RIGID_INLINE typename Real::Mask is_sane(const Real& value) {
  return abs(value) <= 1e10;
}

// These hold for a whole step. Gives the lanes that had a bad control, and so get no force.
template <class S> typename S::Mask find_motor_forces(Work<S>& work) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  const auto control = [&](Index index) {
    const Motor& motor = model.motors[index];
    return clamp(work.ctrl[index], motor.least_control, motor.most_control);
  };
  Mask is_bad{};
  for (Index index = 0; index < model.motors.size(); ++index) {
    is_bad = is_bad | ~is_sane(control(index));
  }
  for (Real& force : work.motor_forces) force = 0.0;
  for (Index index = 0; index < model.motors.size(); ++index) {
    const Motor& motor = model.motors[index];
    const Real force = clamp(select(is_bad, 0.0, control(index)) * motor.gain, motor.least_force,
                             motor.most_force);
    for (Index each = motor.terms.first; each < motor.terms.end; ++each) {
      const MotorTerm& term = model.motor_terms[each];
      work.motor_forces[term.dof] += term.factor * work.gear[term.gear] * force;
    }
  }
  return is_bad;
}

// The force that the user applies to a body's centre.
template <class S> typename S::Screw push_on(const Work<S>& work, Index index) {
  const Body& body = work.model.bodies[index];
  const auto* const push = &work.body_pushes[6 * index];
  return S::force_at(work.motions[body.link].frame.locate(body.centre), S::vector(push)) +
         join(S::spin(push + 3), S::Vector::zero());
}

template <class S> void add_ball_spring(Work<S>& work, const Joint& joint) {
  using Turned = Quaternion<typename S::Real>;
  const auto& stiffness = work.stiffness[joint.source];
  if (!any(~(stiffness == 0.0))) return;
  const Turned now = Turned::at(&work.qpos[joint.position]).normalised();
  const auto twist = (Turned::at(joint.relaxed.data()).inverse() * now).logarithm();
  for (int i = 0; i < 3; ++i) work.forces[joint.dof + i] -= stiffness * twist[i];
}

template <class S> void find_forces(Work<S>& work) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  for (Index dof = 0; dof < model.dofs; ++dof) {
    work.forces[dof] = work.motor_forces[dof] - work.damping[dof] * work.qvel[dof];
  }
  for (const Joint& joint : model.joints) {
    if (joint.kind != Joint::kBall) {
      const Real stretch = work.qpos[joint.position] - joint.relaxed[0];
      work.forces[joint.dof] -= work.stiffness[joint.source] * stretch;
    } else if constexpr (S::kIsSolid) {
      add_ball_spring(work, joint);
    }
  }

  for (Index index = 0; index < model.tendons.size(); ++index) {
    const Tendon& tendon = model.tendons[index];
    if (!tendon.pulls) continue;
    const Real length = work.tendon_lengths[index];
    const Real stretch = length - clamp(length, tendon.slack_from, tendon.slack_to);
    const Real tension = tendon.stiffness * stretch + tendon.damping * work.tendon_speeds[index];
    for (Index each = tendon.terms.first; each < tendon.terms.end; ++each) {
      work.forces[model.tendon_terms[each].dof] -= model.tendon_terms[each].factor * tension;
    }
  }

  if (!work.is_pushed) return;
  for (Index dof = 0; dof < model.dofs; ++dof) work.forces[dof] += work.joint_pushes[dof];
  for (Index body = 1; body < model.bodies.size(); ++body) {
    work.loads[model.bodies[body].link].bias -= push_on(work, body);
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
