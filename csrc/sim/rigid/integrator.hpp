// Moves the state on by one frame: Euler's method with implicit damping, or the classic
// Runge-Kutta.
#pragma once

#include "sim/rigid/dynamics.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

template <class S> class Integrator {
  RIGID_TYPES_OF(S);
  using Reals = std::vector<Real>;

 public:
  explicit Integrator(Work<S>& work)
      : work_(work),
        model_(work.model),
        start_qpos_(work.qpos.size()),
        start_qvel_(model_.dofs),
        rates_(model_.dofs),
        mean_rates_(model_.dofs),
        mean_qacc_(model_.dofs) {}

  // The acceleration of the present state must be known.
  void advance() { model_.integrator == Model::kRungeKutta ? runge_kutta() : euler(); }

 private:
  void euler() {
    const Real timestep = model_.timestep;
    Reals& relief = rates_;
    // With M + hB in place of M, the acceleration is less by (M + hB)^-1 hB times itself.
    if (model_.integrator == Model::kEuler) {
      for (Index dof = 0; dof < model_.dofs; ++dof) {
        const Real damping = timestep * work_.damping[dof];
        work_.dofs[dof].inertia = work_.armature[dof] + damping;
        work_.dofs[dof].drive = damping * work_.qacc[dof];
      }
      sweep_inwards(work_, /*is_loaded=*/false);
      find_accelerations(work_, relief.data());
    }
    for (Index dof = 0; dof < model_.dofs; ++dof) {
      work_.qvel[dof] = settled(work_.qvel[dof] + timestep * (work_.qacc[dof] - relief[dof]));
    }
    move(work_.qpos, work_.qvel, timestep, /*sets_rates=*/false);
  }

  void runge_kutta() {
    const Real timestep = model_.timestep;
    for (Index index = 0; index < start_qpos_.size(); ++index)
      start_qpos_[index] = work_.qpos[index];
    for (Index dof = 0; dof < model_.dofs; ++dof) {
      start_qvel_[dof] = rates_[dof] = work_.qvel[dof];
      mean_rates_[dof] = rates_[dof] * (1.0 / 6);
      mean_qacc_[dof] = work_.qacc[dof] * (1.0 / 6);
    }
    for (int stage = 1; stage < 4; ++stage) {
      const Real time = timestep * (stage < 3 ? 0.5 : 1.0), share = stage < 3 ? 1.0 / 3 : 1.0 / 6;
      for (Index dof = 0; dof < model_.dofs; ++dof) {
        work_.qvel[dof] = start_qvel_[dof] + time * work_.qacc[dof];
      }
      move(start_qpos_, rates_, time, /*sets_rates=*/true);
      accelerate(work_);
      for (Index dof = 0; dof < model_.dofs; ++dof) {
        mean_rates_[dof] += share * rates_[dof];
        mean_qacc_[dof] += share * work_.qacc[dof];
      }
    }
    for (Index dof = 0; dof < model_.dofs; ++dof) {
      work_.qvel[dof] = settled(start_qvel_[dof] + timestep * mean_qacc_[dof]);
    }
    move(start_qpos_, mean_rates_, timestep, /*sets_rates=*/false);
  }

  // A damped velocity would otherwise decay into subnormal numbers, which are very slow.
  RIGID_INLINE static Real settled(const Real& velocity) {
    return select(abs(velocity) < Real::either(1e-100, 1e-15), 0.0, velocity);
  }

  // Sets the positions, and if asked the rates at which the present velocities change them.
  void move(const Reals& from, const Reals& rates, const Real& time, bool sets_rates) {
    for (const Joint& joint : model_.joints) {
      const Index position = joint.position, dof = joint.dof;
      if (joint.kind != Joint::kBall) {
        work_.qpos[position] = from[position] + time * rates[dof];
        if (sets_rates) rates_[dof] = work_.qvel[dof];
      } else if constexpr (S::kIsSolid) {
        const Turn<Real> turn(time * S::vector(&rates[dof]));
        const auto start = Quaternion<Real>::at(&from[position]).normalised();
        (start * turn.quaternion()).store(&work_.qpos[position]);
        if (!sets_rates) continue;
        const Vector spin = S::vector(&work_.qvel[dof]);
        const Vector rate = model_.corrects_turns ? turn.rate(spin) : spin;
        RIGID_EACH(i, 3) rates_[dof + i] = rate[i];
      }
    }
  }

  Work<S>& work_;
  const Model& model_;
  Reals start_qpos_, start_qvel_, rates_, mean_rates_, mean_qacc_;
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
