// Our own engine, as the tasks use it.
#pragma once

#include "sim/mujoco/physics.hpp"
#include "sim/rigid/engine.hpp"
#include "sim/rigid/read_model.hpp"

namespace envbatch::mujoco {

class FastPhysics {
 public:
  explicit FastPhysics(const Setup& setup)
      : model(rigid::ModelReader::read(setup.tables.at("rigid_model"))),
        precision_(setup.tables.at("rigid_bits").at(0) == 32 ? rigid::Precision::kFloat32
                                                             : rigid::Precision::kFloat64),
        make_(rigid::engine_maker(setup.instruction_set)) {
    lanes = new_engine()->lanes();
  }

  std::unique_ptr<rigid::Engine> new_engine() const { return make_(model, precision_); }

  // A rough cost of a frame, for all the lanes together.
  double frame_nanoseconds() const {
    const int evaluations = model.integrator == rigid::Model::kRungeKutta ? 4 : 1;
    return (model.is_flat ? 80.0 : 200.0) * model.dofs * evaluations;
  }

  const rigid::Model model;
  std::size_t lanes;

 private:
  const rigid::Precision precision_;
  rigid::MakeEngine* const make_;
};

// From the arrays of an MjData that Python has lent.
inline rigid::Env rigid_env(const Setup& setup, std::size_t index) {
  const auto of = [&](const char* name) { return Physics::array_of(setup, name, index).begin(); };
  return {of("time"),           of("qpos"),           of("qvel"),
          of("qacc_warmstart"), of("ctrl"),           of("qfrc_applied"),
          of("xfrc_applied"),   of("xpos"),           of("xipos"),
          of("site_xpos"),      of("cinert"),         of("cvel"),
          of("cfrc_ext"),       of("qfrc_actuator"),  of("qfrc_constraint"),
          of("ten_length"),     of("ten_velocity"),   of("xmat"),
          of("sensordata"),     rigid::Trouble::kNone};
}

inline rigid::Constants rigid_constants(const Setup& setup) {
  const auto of = [&](const char* name) { return Physics::array_of(setup, name, 0).begin(); };
  return {of("body_mass"),     of("body_inertia"),  of("dof_armature"),
          of("dof_damping"),   of("jnt_stiffness"), of("geom_friction"),
          of("actuator_gear"), of("gravity"),       of("wind")};
}

inline bool is_zero(Numbers values) {
  return std::all_of(values.begin(), values.end(), [](double each) { return each == 0; });
}

inline const char* warning_of(rigid::Trouble trouble) {
#define ENVBATCH_UNSTABLE(array) \
  "NaN, infinite or huge value in " array ". The simulation is unstable."
  switch (trouble) {
    case rigid::Trouble::kNone: return nullptr;
    case rigid::Trouble::kControl: return ENVBATCH_UNSTABLE("CTRL");
    case rigid::Trouble::kPosition: return ENVBATCH_UNSTABLE("QPOS");
    case rigid::Trouble::kVelocity: return ENVBATCH_UNSTABLE("QVEL");
    case rigid::Trouble::kAcceleration: return ENVBATCH_UNSTABLE("QACC");
    case rigid::Trouble::kUnsolved: break;
  }
#undef ENVBATCH_UNSTABLE
  return "The solver did not settle which contacts push, so this step is less accurate.";
}

}  // namespace envbatch::mujoco
