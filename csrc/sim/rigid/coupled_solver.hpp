// The rows that close loops in the tree. There are few, so their forces come from a small dense
// system on top of the tree's solution, as in Woodbury's identity.
#pragma once

#include "sim/rigid/tree_solver.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// Between the two sweeps, adds the forces of the active rows to the dofs' efforts.
template <class S> void add_coupled_efforts(Work<S>& work) {
  RIGID_TYPES_OF(S);
  const std::size_t dofs = work.model.dofs, most = work.coupled_rows.size();
  if (work.responses.size() < most * dofs) {
    work.responses.resize(most * dofs);
    work.capacitance.resize(most * (most + 5) / 2);
  }
  // The system is factored as L D L' one row at a time, with its right side.
  Real* const pivots = work.capacitance.data();  // inverted
  Real* const forces = pivots + most;
  const auto factors = [&](std::size_t row) { return forces + most + row * (row + 1) / 2; };
  const auto response = [&](std::size_t row) { return work.responses.data() + row * dofs; };
  Real* const scaled = work.spare.data();

  std::size_t count = 0;
  for (Index index = 0; index < most; ++index) {
    const auto& row = work.coupled_rows[index];
    if (!any(row.is_active)) continue;
    Real *const own = response(count), *const lower = factors(count);
    find_efforts(work, work.coupling(index), own);
    Real pivot = select(row.is_active, 1.0 / row.weight, 1.0);
    Real shortfall = select(row.is_active, row.aim, 0.0);
    for (std::size_t dof = 0; dof < dofs; ++dof) {
      own[dof] = select(row.is_active, own[dof], 0.0);
      scaled[dof] = own[dof] * work.dofs[dof].compliance;
      pivot += scaled[dof] * own[dof];
      shortfall -= scaled[dof] * work.dofs[dof].effort;
    }
    for (std::size_t other = 0; other < count; ++other) {
      Real entry = 0.0;
      for (std::size_t dof = 0; dof < dofs; ++dof) entry += scaled[dof] * response(other)[dof];
      for (std::size_t k = 0; k < other; ++k) entry -= lower[k] * factors(other)[k];
      lower[other] = entry;
    }
    for (std::size_t other = 0; other < count; ++other) {
      const Real factor = lower[other] * pivots[other];
      pivot -= factor * lower[other];
      shortfall -= factor * forces[other];
      lower[other] = factor;
    }
    pivots[count] = 1.0 / pivot;
    forces[count++] = shortfall;
  }

  for (std::size_t row = count; row-- > 0;) {
    Real force = forces[row] * pivots[row];
    for (std::size_t later = row + 1; later < count; ++later) {
      force -= factors(later)[row] * forces[later];
    }
    forces[row] = force;
    for (std::size_t dof = 0; dof < dofs; ++dof)
      work.dofs[dof].effort += force * response(row)[dof];
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
