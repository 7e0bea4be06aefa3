// Each link's inertia where it now is, and its bias force, by Newton's and Euler's equations.
#pragma once

#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

template <class S> void find_loads(Work<S>& work) {
  RIGID_TYPES_OF(S);
  for (Index link = 1; link < work.model.links.size(); ++link) {
    const auto& own = work.masses[link];
    const auto& motion = work.motions[link];
    const Vector centre = motion.frame.place + motion.frame.rotation * own.centre;
    const Spin spin = S::angular(motion.velocity);
    auto moments = motion.frame.rotation * own.moments;

    const Vector force = own.mass * (S::velocity_at(motion.drift, centre) +
                                     cross(spin, S::velocity_at(motion.velocity, centre)));
    Spin torque = cross(centre, force);
    if constexpr (S::kIsSolid) {
      torque += moments * S::angular(motion.drift) + cross(spin, moments * spin);
    }
    const Vector lever = own.mass * centre;
    S::add_point(moments, centre, lever);
    work.loads[link] = {own.mass, lever, moments, join(torque, force)};
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
