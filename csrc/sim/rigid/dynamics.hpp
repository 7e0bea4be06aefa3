// The stages in their order, from a state to its acceleration.
#pragma once

#include "sim/rigid/collisions.hpp"
#include "sim/rigid/fluid.hpp"
#include "sim/rigid/forces.hpp"
#include "sim/rigid/inertia.hpp"
#include "sim/rigid/kinematics.hpp"
#include "sim/rigid/limits.hpp"
#include "sim/rigid/newton.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

template <class S> void accelerate(Work<S>& work) {
  find_motions(work);
  find_loads(work);
  find_forces(work);
  if (work.model.has_fluid()) add_drag(work);

  work.limit_rows.clear();
  work.ground_rows.clear();
  work.coupled_rows.clear();
  work.touches.clear();
  work.felt.clear();
  work.coupled_count = 0.0;
  find_limits(work);
  find_contacts(work);
  solve(work);
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
