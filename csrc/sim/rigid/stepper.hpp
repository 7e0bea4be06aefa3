// Takes envs into lanes, steps them, deals with those that blow up, and gives them back.
#pragma once

#include <algorithm>

#include "sim/rigid/integrator.hpp"
#include "sim/rigid/sensors.hpp"

namespace envbatch::rigid::ENVBATCH_ISA {

template <class S> class Stepper final : public Engine {
  RIGID_TYPES_OF(S);
  using Reals = std::vector<Real>;
  using Scalar = typename Real::Scalar;

 public:
  explicit Stepper(const Model& model)
      : model_(model), work_(model), integrator_(work_), readings_(work_), guess_(model.dofs) {
    lay_rails(work_);
  }

  std::size_t lanes() const override { return Real::kCount; }

  void set_constants(const Constants* constants, std::size_t count) override {
    for (std::size_t lane = 0; lane < Real::kCount; ++lane) {
      const Constants& own = constants[lane < count ? lane : 0];
      gather(work_.body_mass, lane, own.body_mass);
      gather(work_.body_inertia, lane, own.body_inertia);
      gather(work_.armature, lane, own.dof_armature);
      gather(work_.damping, lane, own.dof_damping);
      gather(work_.stiffness, lane, own.jnt_stiffness);
      gather(work_.friction, lane, own.geom_friction);
      gather(work_.gear, lane, own.actuator_gear);
      gather_direction(work_.gravity.at, lane, own.gravity);
      gather_direction(work_.wind.at, lane, own.wind);
    }
    weld_masses(work_);
    if (model_.has_fluid()) find_drag_factors(work_);
  }

  void step(Env* envs, std::size_t count, int frames, unsigned readings) override {
    take(envs, count);
    for (int frame = 0; frame < frames; ++frame) {
      restart(insane(work_.qpos), Trouble::kPosition);
      restart(insane(work_.qvel), Trouble::kVelocity);
      if (frame == 0) report(find_motor_forces(work_), Trouble::kControl);
      for (Index dof = 0; dof < model_.dofs; ++dof) guess_[dof] = work_.qacc[dof];
      accelerate(work_);
      if (const Mask is_bad = insane(work_.qacc); any(is_bad)) {
        // The other lanes must go exactly the same way again.
        work_.qacc = guess_;
        restart(is_bad, Trouble::kAcceleration);
        accelerate(work_);
      }
      integrator_.advance();
      for (std::size_t lane = 0; lane < count; ++lane) *envs[lane].time += model_.timestep.wide;
    }
    report(work_.is_unsolved, Trouble::kUnsolved);

    const Scatter<Real> out{envs, count};
    out(&Env::qpos, work_.qpos);
    out(&Env::qvel, work_.qvel);
    out(&Env::warmstart, work_.qacc);
    if (readings & kSensors) sense_touches(work_, out);
    if (readings & kAfterwards) find_motions(work_);
    if (readings & kSensors) sense_motion(work_, out);
    readings_.write(out, readings);
  }

  void read(Env* envs, std::size_t count, unsigned readings) override {
    take(envs, count);
    find_motor_forces(work_);
    readings&(kBodyForces | kConstraintForces) ? accelerate(work_) : find_motions(work_);
    readings_.write({envs, count}, readings);
  }

 private:
  static void gather(Reals& values, std::size_t lane, const double* given) {
    for (Real& value : values) value.values[lane] = static_cast<Scalar>(*given++);
  }
  static void gather(std::vector<Tuple<Real, 3>>& values, std::size_t lane, const double* given) {
    for (auto& three : values)
      RIGID_EACH(i, 3) three[i].values[lane] = static_cast<Scalar>(*given++);
  }
  void gather_direction(Real* values, std::size_t lane, const double* given) const {
    RIGID_EACH(i, 3) values[i].values[lane] = static_cast<Scalar>(given[model_.axes[i]]);
  }

  // Idle lanes repeat the first env, so they need no work that it does not.
  void take(Env* envs, std::size_t count) {
    envs_ = envs, count_ = count;
    work_.is_unsolved = Mask{};
    work_.is_pushed =
        std::any_of(envs, envs + count, [](const Env& env) { return env.qfrc_applied; });
    if (work_.is_pushed) clear_pushes(~Mask{});
    for (std::size_t lane = 0; lane < Real::kCount; ++lane) {
      Env& env = envs[lane < count ? lane : 0];
      env.trouble = Trouble::kNone;
      gather(work_.qpos, lane, env.qpos);
      gather(work_.qvel, lane, env.qvel);
      gather(work_.qacc, lane, env.warmstart);
      gather(work_.ctrl, lane, env.ctrl);
      if (!env.qfrc_applied) continue;
      gather(work_.joint_pushes, lane, env.qfrc_applied);
      for (std::size_t first = 0; first < work_.body_pushes.size(); first += 3) {
        gather_direction(&work_.body_pushes[first], lane, env.xfrc_applied + first);
      }
    }
  }

  static Mask insane(const Reals& values) {
    Mask are_sane = ~Mask{};
    for (const Real& value : values) are_sane = are_sane & is_sane(value);
    return ~are_sane;
  }

  static void clear(Reals& values, Mask lanes) {
    for (Real& value : values) value = select(lanes, 0.0, value);
  }
  void clear_pushes(Mask lanes) {
    clear(work_.joint_pushes, lanes), clear(work_.body_pushes, lanes);
  }

  void report(Mask lanes, Trouble trouble) {
    if (!any(lanes)) return;
    for (std::size_t lane = 0; lane < count_; ++lane) {
      if (lanes[lane] && envs_[lane].trouble == Trouble::kNone) envs_[lane].trouble = trouble;
    }
  }

  // What mj_resetData does.
  void restart(Mask lanes, Trouble trouble) {
    if (!any(lanes)) return;
    report(lanes, trouble);
    for (Index index = 0; index < work_.qpos.size(); ++index) {
      work_.qpos[index] = select(lanes, model_.start[index], work_.qpos[index]);
    }
    for (Reals* values : {&work_.qvel, &work_.qacc, &work_.ctrl}) clear(*values, lanes);
    clear_pushes(lanes);
    find_motor_forces(work_);
    for (std::size_t lane = 0; lane < count_; ++lane) {
      if (!lanes[lane]) continue;
      Env& env = envs_[lane];
      *env.time = 0;
      std::fill_n(env.ctrl, work_.ctrl.size(), 0);
      if (!env.qfrc_applied) continue;
      std::fill_n(env.qfrc_applied, work_.joint_pushes.size(), 0);
      std::fill_n(env.xfrc_applied, work_.body_pushes.size(), 0);
    }
  }

  const Model& model_;
  Work<S> work_;
  Integrator<S> integrator_;
  Readings<S> readings_;
  Reals guess_;
  Env* envs_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace envbatch::rigid::ENVBATCH_ISA
