// Rigid bodies with MuJoCo's soft constraints, one env in each SIMD lane. docs/physics.md explains
// the stages. Arrays have MuJoCo's names and layouts.
#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

#include "sim/rigid/model.hpp"

namespace envbatch::rigid {

inline constexpr std::size_t kMostLanes = 16;

// The numbers of the model that may differ from env to env.
struct Constants {
  const double *body_mass, *body_inertia, *dof_armature, *dof_damping, *jnt_stiffness;
  const double *geom_friction, *actuator_gear, *gravity, *wind;
};

// What to compute besides the state. As in MuJoCo, it describes the last evaluation of the forces,
// which comes before the end of the step.
enum Reading : unsigned {
  kPlaces = 1,             // xpos, xipos and site_xpos
  kBodyMotion = 2,         // cinert and cvel; not in a flat model
  kBodyForces = 4,         // cfrc_ext; not in a flat model
  kMotorForces = 8,        // qfrc_actuator
  kConstraintForces = 16,  // qfrc_constraint
  kTendons = 32,           // ten_length and ten_velocity
  kOrientations = 64,      // xmat
  kSensors = 128,          // the model's sensors, in sensordata
  // With this, the places, the orientations and the sensors of motion describe the end of the step,
  // as after mj_step1. It does not go with the readings of bodies and forces.
  kAfterwards = 256,
};

enum class Trouble { kNone, kControl, kPosition, kVelocity, kAcceleration, kUnsolved };

struct Env {
  double *time, *qpos, *qvel, *warmstart, *ctrl;
  // Both may be null, which stands for zeros.
  double *qfrc_applied, *xfrc_applied;
  double *xpos, *xipos, *site_xpos, *cinert, *cvel, *cfrc_ext;
  double *qfrc_actuator, *qfrc_constraint, *ten_length, *ten_velocity;
  double *xmat, *sensordata;
  // The first in the last call. With a bad control, all count as zero. After a bad position,
  // velocity or acceleration, the env has gone on from the model's own pose, with no control.
  Trouble trouble;
};

// The work on contacts between moving bodies is cubic in their rows, so a heap has to end
// somewhere.
inline constexpr Index kMostCoupledRows = 2048;

// Thrown for the env in this lane. No env's positions or velocities have then changed.
struct TooManyContacts : std::runtime_error {
  explicit TooManyContacts(std::size_t its_lane)
      : std::runtime_error(
            "its moving bodies touch each other in too many places for fast physics"),
        lane(its_lane) {}

  std::size_t lane;
};

// It keeps nothing of an env between calls but the constants. One thread uses it at a time.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual std::size_t lanes() const = 0;
  // Lanes past `count` get the first one's.
  virtual void set_constants(const Constants* constants, std::size_t count) = 0;
  virtual void step(Env* envs, std::size_t count, int frames, unsigned readings) = 0;
  // The readings of the state as it is, but for the sensors.
  virtual void read(Env* envs, std::size_t count, unsigned readings) = 0;
};

enum class Precision { kFloat64, kFloat32 };

// The model must outlive the engine.
using MakeEngine = std::unique_ptr<Engine>(const Model& model, Precision precision);

namespace generic {
MakeEngine make_engine;
}
namespace avx2 {
MakeEngine make_engine;
}
namespace avx512 {
MakeEngine make_engine;
}

inline MakeEngine* engine_maker([[maybe_unused]] const std::string& instruction_set) {
#ifdef ENVBATCH_X86_KERNELS
  if (instruction_set == "avx512") return avx512::make_engine;
  if (instruction_set == "avx2") return avx2::make_engine;
#endif
  return generic::make_engine;
}

}  // namespace envbatch::rigid
