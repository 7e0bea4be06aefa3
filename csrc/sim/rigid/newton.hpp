// Newton's method on MuJoCo's convex cost, which is quadratic while the same rows are active.
//
// A full step goes to the exact minimum for the rows that are taken to be active. If those are the
// ones that push there, it is the answer. A lane that has its answer keeps its rows, so it gets the
// same answer again while the others go on.
#pragma once

#include <algorithm>

#include "sim/rigid/coupled_solver.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// Full steps nearly always end sooner, but they can go round in circles.
inline constexpr int kFullSteps = 6;
inline constexpr int kMostSteps = 100;

template <class S> void find_excesses(Work<S>& work) {
  RIGID_TYPES_OF(S);
  for (auto& row : work.limit_rows) row.excess = row.sign * work.qacc[row.dof] - row.aim;
  for (Index link = 1, each = 0; each < work.ground_rows.size(); ++link) {
    for (; each < work.ground_ends[link]; ++each) {
      auto& row = work.ground_rows[each];
      row.excess = dot(row.direction, work.accelerations[link]) - row.aim;
    }
  }
  for (Index index = 0; index < work.coupled_rows.size(); ++index) {
    const Real* const coupling = work.coupling(index);
    Real total = 0.0;
    for (Index dof = 0; dof < work.model.dofs; ++dof) total += coupling[dof] * work.qacc[dof];
    work.coupled_rows[index].excess = total - work.coupled_rows[index].aim;
  }
}

template <class S> void take_full_step(Work<S>& work) {
  for (const auto& row : work.limit_rows) {
    const auto weight = row.active_weight();
    work.dofs[row.dof].inertia = work.armature[row.dof] + weight;
    work.dofs[row.dof].drive = work.forces[row.dof] + weight * row.sign * row.aim;
  }
  sweep_inwards(work, /*is_loaded=*/true);
  if (work.coupled_rows.size() > 0) add_coupled_efforts(work);
  find_accelerations(work, work.qacc.data());
  find_excesses(work);
}

// Rounding must not flip a row for ever when its force is as good as zero. How much rounding there
// is depends on the state, so the slack grows once the steps have gone on for longer than any need.
template <class Real> double slack_at(int step) {
  constexpr int kPatience = 12, kMostDoublings = 8;
  return Real::either(1e-10, 1e-3) * (1 << std::clamp(step - kPatience, 0, kMostDoublings));
}

// Moves a point towards the last full step for as long as the cost falls, and takes the rows that
// push there. The point is an excess and a force for each row: those forces balance its
// acceleration, so they give the slope of the cost with no need for the mass matrix.
template <class S>
[[gnu::noinline]] void search_line(Work<S>& work, typename S::Mask is_unsolved, bool is_first) {
  RIGID_TYPES_OF(S);
  const std::size_t rows =
      work.limit_rows.size() + work.ground_rows.size() + work.coupled_rows.size();
  if (work.search_point.size() < 2 * rows) work.search_point.resize(2 * rows);
  const auto each_row = [&](const auto& visit) {
    Real* point = work.search_point.data();
    work.for_each_row([&](Row<Real>& row) { visit(row, point[0], point[1]), point += 2; });
  };
  if (is_first) {
    each_row([](Row<Real>& row, Real& excess, Real& force) {
      excess = row.excess, force = row.force();
    });
  }

  Real far = 1.0;
  if (!is_first) {
    Real near = 0.0;
    for (int halving = 0; halving < 20; ++halving) {
      const Real middle = 0.5 * (near + far);
      Real slope = 0.0;
      each_row([&](Row<Real>& row, const Real& excess, const Real& force) {
        const Real change = row.excess - excess;
        const Real balance = force + middle * (row.force() - force);
        slope += (balance + row.weight * min(excess + middle * change, 0.0)) * change;
      });
      near = select(slope < 0.0, middle, near);
      far = select(slope < 0.0, far, middle);
    }
  }
  each_row([&](Row<Real>& row, Real& excess, Real& force) {
    excess += far * (row.excess - excess);
    force += far * (row.force() - force);
    row.is_active = (is_unsolved & (excess < 0.0)) | (~is_unsolved & row.is_active);
  });
}

template <class S> void solve(Work<S>& work) {
  RIGID_TYPES_OF(S);
  for (Index dof = 0; dof < work.model.dofs; ++dof) {
    work.dofs[dof].inertia = work.armature[dof];
    work.dofs[dof].drive = work.forces[dof];
  }
  if (work.ground_rows.size() > 0) {
    sweep_outwards(work, [&](Index dof, const Screw&) { return work.qacc[dof]; });
  }
  find_excesses(work);
  work.for_each_row([](Row<Real>& row) { row.is_active = row.excess < 0.0; });

  for (int step = 1;; ++step) {
    take_full_step(work);
    Mask is_unsolved{};
    const Real slack = slack_at<Real>(step);
    const bool is_full = step < kFullSteps;
    work.for_each_row([&](Row<Real>& row) {
      const Mask should = row.excess < select(row.is_active, slack, -slack);
      is_unsolved = is_unsolved | (should ^ row.is_active);
      if (is_full) row.is_active = should;
    });
    if (!any(is_unsolved)) return;
    if (step == kMostSteps) {
      work.is_unsolved = work.is_unsolved | is_unsolved;
      return;
    }
    if (!is_full) search_line(work, is_unsolved, step == kFullSteps);
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
