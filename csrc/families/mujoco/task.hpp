// What makes a task of a model: how it starts, what it shows, what it pays and when it ends.
#pragma once

#include <cmath>
#include <memory>
#include <string>

#include "families/mujoco/reports.hpp"
#include "sim/mujoco/arrays.hpp"
#include "sim/mujoco/library.hpp"
#include "sim/rigid/engine.hpp"

namespace envbatch::mujoco {

// A rough cost for the smallest model, which is already worth a thread.
inline constexpr double kFrameNanoseconds = 5'000;

// The constructor's arguments, by Gymnasium's names.
class Arguments {
 public:
  explicit Arguments(const Setup& setup) : tables_(setup.tables) {}

  bool is_v4() const { return number("version") == 4; }
  bool has(const char* name) const { return tables_.count(name) > 0; }
  double number(const char* name) const { return tables_.at(name).at(0); }
  Range range(const char* name) const { return {number(name), tables_.at(name).at(1)}; }
  std::size_t index(const char* name) const { return static_cast<std::size_t>(number(name)); }

  // For those that v4 does not take.
  double number(const char* name, double in_v4) const { return has(name) ? number(name) : in_v4; }
  bool is_on(const char* name) const { return number(name, 1) != 0; }

  // How many of the first positions the observation leaves out, if it leaves out `count`.
  std::size_t hidden_positions(std::size_t count) const {
    return is_on("exclude_current_positions_from_observation") ? count : 0;
  }

 private:
  const decltype(Setup::tables)& tables_;
};

// An env's generator, with the draws that tasks start from.
struct StartNoise {
  Pcg64& generator;
  const Library& library;

  double uniform(double low, double high) { return generator.uniform(low, high); }

  void scatter_evenly(Numbers values, Numbers centres, double reach) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = centres[index] + uniform(-reach, reach);
    }
  }

  void scatter_normally(Numbers values, Numbers centres, double deviation) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = centres[index] + deviation * library.standard_normal(generator);
    }
  }
};

struct Outcome {
  double reward;
  bool terminated = false;
};

// It never changes, so threads may use it at once.
class Task {
 public:
  virtual ~Task() = default;

  // Sets qpos and qvel.
  virtual void start(const Arrays& physics, StartNoise noise) const = 0;
  // The rigid::Reading flags of what it looks at besides the state.
  virtual unsigned readings() const { return 0; }
  // What it must remember from before a step, which comes back to `judge` after it.
  virtual Vector mark(const Arrays&) const { return {}; }
  virtual Outcome judge(const Arrays& physics, Vector before, Action action, Info& info) const = 0;
  virtual void observe(const Arrays& physics, Observation& observation) const = 0;
  // The part of the info that a reset has too, from v5 on.
  virtual void locate(const Arrays&, Info&) const {}
};

// A task that starts near the model's own pose.
class NoisyStart : public Task {
 public:
  enum Velocities { kEven, kNormal };

  NoisyStart(double scale, Velocities velocities) : scale_(scale), velocities_(velocities) {}

  void start(const Arrays& physics, StartNoise noise) const final {
    noise.scatter_evenly(physics.qpos, physics.init_qpos, scale_);
    if (velocities_ == kEven) return noise.scatter_evenly(physics.qvel, physics.init_qvel, scale_);
    noise.scatter_normally(physics.qvel, physics.init_qvel, scale_);
  }

 private:
  double scale_;
  Velocities velocities_;
};

// What a body gets for staying healthy, and whether its episode ends when it does not.
class Survival {
 public:
  explicit Survival(const Arguments& arguments)
      : reward_(arguments.number("healthy_reward")),
        terminates_(arguments.number("terminate_when_unhealthy")),
        pays_the_last_step_(arguments.is_v4() && terminates_) {}

  double reward(bool is_healthy) const { return (is_healthy || pays_the_last_step_) * reward_; }
  bool ends(bool is_healthy) const { return terminates_ && !is_healthy; }

 private:
  double reward_;
  bool terminates_, pays_the_last_step_;
};

// The reference computes this in the action's own precision.
inline double control_cost(double weight, Action action) {
  if (action.wide.size() > 0) return weight * sum_of_squares(action.wide);
  return static_cast<float>(weight) * sum_of_squares(action.narrow);
}

inline void report_place(Vector place, Info& info) {
  info.put(Key::kXPosition, place.x);
  info.put(Key::kYPosition, place.y);
  info.put(Key::kDistanceFromOrigin, place.flat().length());
}

inline void report_velocity(Vector velocity, Info& info) {
  info.put(Key::kXVelocity, velocity.x);
  info.put(Key::kYVelocity, velocity.y);
}

std::unique_ptr<Task> make_task(const Setup& setup);

// Each gives null for a name that is not one of its own.
std::unique_ptr<Task> make_runner(const std::string& name, const Arguments& arguments);
std::unique_ptr<Task> make_humanoid(const std::string& name, const Arguments& arguments);
std::unique_ptr<Task> make_pendulum(const std::string& name, const Arguments& arguments);
std::unique_ptr<Task> make_arm(const std::string& name, const Arguments& arguments);

}  // namespace envbatch::mujoco
