// What all constraints share: how solref and solimp make a row of a distance.
#pragma once

#include "sim/rigid/engine.hpp"
#include "sim/rigid/work.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

// To a power below 1, as a product of repeated square roots: one for each bit of the power.
template <class Real> [[gnu::noinline]] Real raised(Real base, double power) {
  Real result = 1.0;
  for (base = max(base, 0.0); power > 0;) {
    base = sqrt(base), power *= 2;
    if (power >= 1) result = result * base, power -= 1;
  }
  return result;
}

// The rows of one contact or limit differ only in their velocities.
template <class Real> class Spring {
 public:
  // `give` divides the weight.
  RIGID_INLINE Spring(const Softness& softness, typename Real::Mask exists, const Real& distance,
                      const Real& give = 1.0)
      : damping_(softness.damping) {
    const Real depth = softness.margin - distance;
    const Real x = min(depth * softness.inverse_width, 1.0), rest = 1.0 - x;
    Real rising = x * softness.below, falling = rest * softness.above;
    for (Index power = 1; power < softness.power; ++power) {
      rising = rising * x, falling = falling * rest;
    }
    if (const double fraction = softness.power_fraction.wide; fraction > 0) {
      rising = rising * raised(x, fraction), falling = falling * raised(rest, fraction);
    }
    const Real curve = select(x <= softness.midpoint, rising, 1.0 - falling);
    const Real impedance = softness.least + softness.span * curve;
    aim_ = select(exists, softness.stiffness * impedance * depth, Row<Real>::kAbsent);
    weight_ =
        select(exists, min(impedance * softness.weight / ((1.0 - impedance) * give), 1e15), 0.0);
  }

  RIGID_INLINE Real aim(const Real& velocity) const { return aim_ - damping_ * velocity; }
  RIGID_INLINE const Real& weight() const { return weight_; }

 private:
  Real damping_, aim_, weight_;
};

// Makes a row of the numbers in `work.spare`, in each lane's first free slot, and gives the slots.
template <class S>
typename S::Real add_coupled_row(Work<S>& work, typename S::Mask exists,
                                 const typename S::Real& aim, const typename S::Real& weight) {
  RIGID_TYPES_OF(S);
  const Index dofs = work.model.dofs;
  const Real slots = select(exists, work.coupled_count, -1.0);
  work.coupled_count += select(exists, Real(1.0), 0.0);
  if (const Index fresh = work.coupled_rows.size(); any(slots == fresh)) {
    for (std::size_t lane = 0; fresh == kMostCoupledRows; ++lane) {
      if ((slots == fresh)[lane]) throw TooManyContacts(lane);
    }
    work.coupled_rows.push() = {Row<Real>::kAbsent, 0.0, 0.0, Mask{}};
    if (work.couplings.size() < (fresh + 1) * dofs) work.couplings.resize((fresh + 1) * dofs);
    for (Index dof = 0; dof < dofs; ++dof) work.coupling(fresh)[dof] = 0.0;
  }
  for (Index slot = 0; slot < work.coupled_rows.size(); ++slot) {
    const Mask here = slots == slot;
    if (!any(here)) continue;
    auto& row = work.coupled_rows[slot];
    row.aim = select(here, aim, row.aim);
    row.weight = select(here, weight, row.weight);
    Real* const coupling = work.coupling(slot);
    for (Index dof = 0; dof < dofs; ++dof)
      coupling[dof] = select(here, work.spare[dof], coupling[dof]);
  }
  return slots;
}

}  // namespace envbatch::rigid::ENVBATCH_ISA
