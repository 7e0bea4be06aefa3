// The drag of a fluid on each body, which counts as the box that has its mass and inertia.
#pragma once

#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

template <class S> void find_drag_factors(Work<S>& work) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  for (Index body = 0; body < model.bodies.size(); ++body) {
    const auto& inertia = work.body_inertia[body];
    const Real mass = work.body_mass[body];
    Real sides[3];
    for (int i = 0; i < 3; ++i) {
      const Real excess = inertia[(i + 1) % 3] + inertia[(i + 2) % 3] - inertia[i];
      sides[i] = select(mass < 1e-15, 0.0, sqrt(max(excess, 1e-15) / mass * 6.0));
    }
    auto& drag = work.drags[body];
    const Real diameter = (sides[0] + sides[1] + sides[2]) / 3.0;
    drag.viscous_force = 3 * kPi * diameter * model.viscosity;
    drag.viscous_torque = kPi * diameter * diameter * diameter * model.viscosity;
    for (int i = 0; i < 3; ++i) {
      const Real a = sides[(i + 1) % 3], b = sides[(i + 2) % 3], a2 = a * a, b2 = b * b;
      drag.force[i] = 0.5 * a * b * model.density;
      drag.torque[i] = sides[i] * (a2 * a2 + b2 * b2) * model.density / 64.0;
    }
  }
}

template <class S> void add_drag(Work<S>& work) {
  RIGID_TYPES_OF(S);
  for (Index index = 1; index < work.model.bodies.size(); ++index) {
    const Body& body = work.model.bodies[index];
    const auto& motion = work.motions[body.link];
    const auto& drag = work.drags[index];
    const Vector centre = motion.frame.locate(body.centre);
    const Vector velocity = S::velocity_at(motion.velocity, centre) - S::vector(work.wind);
    const Spin spin = S::angular(motion.velocity);

    Vector force = drag.viscous_force * velocity;
    Spin torque = drag.viscous_torque * spin;
    RIGID_EACH(i, 3) {
      const Vector along = motion.frame.rotation * S::vector(body.principal_axes[i]);
      const Spin about = motion.frame.rotation.spin(body.principal_axes[i]);
      Real speed = dot(velocity, along);
      // A wind across the plane meets the faces that are tilted towards it.
      if constexpr (!S::kIsSolid) speed -= work.wind[2] * about[0];
      const Real rate = dot(spin, about);
      force += drag.force[i] * abs(speed) * speed * along;
      torque += drag.torque[i] * abs(rate) * rate * about;
    }
    work.loads[body.link].bias += join(torque + cross(centre, force), force);
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
