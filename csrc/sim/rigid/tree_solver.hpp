// Solves for the joints' accelerations in time linear in the dofs, by Featherstone's articulated
// bodies. No mass matrix is ever formed. An active row against the world is just more inertia on
// its link, and one of a limit is more inertia on its dof.
#pragma once

#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// Takes one dof out of a subtree, which leaves what the subtree feels like through that dof.
template <class Dof, class Inertia, class Column>
RIGID_INLINE Column eliminate(Dof& dof, const Column& axis, Inertia& inertia, Column& bias) {
  const Column momentum = inertia * axis;
  const auto compliance = 1.0 / (dot(axis, momentum) + dof.inertia);
  const auto effort = dof.drive - dot(axis, bias);
  const Column gain = compliance * momentum;
  inertia.subtract_outer(gain, momentum);
  bias += effort * gain;
  dof.compliance = compliance;
  dof.effort = effort;
  return gain;
}

// From the leaves to the roots. Without `is_loaded`, the links have their own inertia and no force.
template <class S> void sweep_inwards(Work<S>& work, bool is_loaded) {
  RIGID_TYPES_OF(S);
  const Model& model = work.model;
  auto* const dofs = work.dofs.data();
  auto inertia = S::Inertia::zero();
  Screw bias = Screw::zero();

  for (Index index = static_cast<Index>(model.links.size()) - 1; index > 0; --index) {
    const Link& link = model.links[index];
    // Otherwise they are still those of the next link, which is a child.
    if (link.is_leaf) inertia = S::Inertia::zero(), bias = Screw::zero();
    for (Index branch = link.branches.first; branch < link.branches.end; ++branch) {
      const auto& subtree = work.subtrees[model.branches[branch]];
      inertia += subtree.inertia;
      bias += subtree.bias;
    }
    const auto& load = work.loads[index];
    RIGID_EACH(i, S::kSpins) RIGID_EACH(j, i + 1) inertia(i, j) += load.moments(i, j);
    RIGID_EACH(i, S::kDirections) inertia(S::kSpins + i, S::kSpins + i) += load.mass;
    S::add_lever(inertia, load.lever);

    if (is_loaded) {
      bias += load.bias;
      for (Index each = work.ground_ends[index - 1]; each < work.ground_ends[index]; ++each) {
        const auto& row = work.ground_rows[each];
        const Screw weighted = row.active_weight() * row.direction;
        inertia.add_outer(weighted, row.direction);
        bias -= row.aim * weighted;
      }
    }

    const Index turning = link.dofs.first + link.rails;
    for (Index dof = link.dofs.end; dof-- > turning;) {
      dofs[dof].gain = eliminate(dofs[dof], dofs[dof].axis, inertia, bias);
    }
    if (link.rails > 0) {
      // Nothing turns from here to the world, so only the linear part counts.
      auto mass = inertia.template last<S::kDirections>();
      Vector force = S::linear(bias);
      for (Index dof = turning; dof-- > link.dofs.first;) {
        const Vector gain = eliminate(dofs[dof], S::linear(dofs[dof].axis), mass, force);
        dofs[dof].gain = join(Spin::zero(), gain);
      }
    } else if (link.parent != 0 && link.parent != index - 1) {
      work.subtrees[index].inertia = inertia;
      work.subtrees[index].bias = bias;
    }
  }
}

// From the roots to the leaves. `acceleration_of(dof, so_far)` gives each dof's.
template <class S, class Acceleration>
RIGID_INLINE void sweep_outwards(Work<S>& work, const Acceleration& acceleration_of) {
  const Model& model = work.model;
  auto so_far = S::Screw::zero();
  for (Index index = 1; index < model.links.size(); ++index) {
    const Link& link = model.links[index];
    if (link.parent != index - 1) so_far = work.accelerations[link.parent];
    for (Index dof = link.dofs.first; dof < link.dofs.end; ++dof) {
      so_far += acceleration_of(dof, so_far) * work.dofs[dof].axis;
    }
    work.accelerations[index] = so_far;
  }
}

template <class S> void find_accelerations(Work<S>& work, typename S::Real* result) {
  sweep_outwards(work, [&](Index index, const typename S::Screw& so_far) {
    const auto& dof = work.dofs[index];
    return result[index] = dof.effort * dof.compliance - dot(dof.gain, so_far);
  });
}

// The efforts that other forces on the joints would add to those of the last sweep inwards.
template <class S>
void find_efforts(Work<S>& work, const typename S::Real* forces, typename S::Real* efforts) {
  const Model& model = work.model;
  auto bias = S::Screw::zero();
  for (Index index = static_cast<Index>(model.links.size()) - 1; index > 0; --index) {
    const Link& link = model.links[index];
    if (link.is_leaf) bias = S::Screw::zero();
    for (Index branch = link.branches.first; branch < link.branches.end; ++branch) {
      bias += work.link_forces[model.branches[branch]];
    }
    for (Index dof = link.dofs.end; dof-- > link.dofs.first;) {
      const auto effort = forces[dof] - dot(work.dofs[dof].axis, bias);
      bias += effort * work.dofs[dof].gain;
      efforts[dof] = effort;
    }
    if (link.parent != index - 1) work.link_forces[index] = bias;
  }
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
