// Bodies that are paid for their speed along x, less a cost for their effort.
#include <optional>

#include "families/mujoco/task.hpp"

namespace envbatch::mujoco {
namespace {

class Runner : public NoisyStart {
 protected:
  Runner(const Arguments& arguments, Velocities velocities, std::size_t ground_axes)
      : NoisyStart(arguments.number("reset_noise_scale"), velocities),
        forward_weight_(arguments.number("forward_reward_weight", 1)),
        control_weight_(arguments.number("ctrl_cost_weight")),
        hidden_(arguments.hidden_positions(ground_axes)) {}

  void observe(const Physics& physics, Observation& observation) const override {
    observation.add(physics.qpos.after(hidden_));
    observation.add(physics.qvel);
  }

  double forward_reward(double speed, Info& info) const {
    const double reward = forward_weight_ * speed;
    for (const char* key : {"reward_forward", "forward_reward", "reward_run", "reward_fwd"}) {
      info.put(key, reward);
    }
    return reward;
  }

  // Steps a body that moves in a vertical plane, and gives its speed.
  static double run(Physics& physics, Action action, Info& info) {
    const double before = physics.qpos[0];
    physics.advance(action);
    const double speed = (physics.qpos[0] - before) / physics.dt;
    info.put("x_velocity", speed);
    return speed;
  }

  const double forward_weight_, control_weight_;
  const std::size_t hidden_;
};

class HalfCheetah final : public Runner {
 public:
  explicit HalfCheetah(const Arguments& arguments) : Runner(arguments, kNormal, 1) {}

  Outcome step(Physics& physics, Action action, Info& info) const override {
    const double forward = forward_reward(run(physics, action, info), info);
    const double effort = control_cost(control_weight_, action);
    info.put("reward_ctrl", -effort);
    return {forward - effort};
  }

  void locate(const Physics& physics, Info& info) const override {
    info.put("x_position", physics.qpos[0]);
  }
};

class Swimmer final : public Runner {
 public:
  explicit Swimmer(const Arguments& arguments) : Runner(arguments, kEven, 2) {}

  Outcome step(Physics& physics, Action action, Info& info) const override {
    const Vector before = place_of(physics);
    physics.advance(action);
    const Vector velocity = (place_of(physics) - before) / physics.dt;
    const double effort = control_cost(control_weight_, action);
    report_velocity(velocity, info);
    info.put("reward_ctrl", -effort);
    return {forward_reward(velocity.x, info) - effort};
  }

  void locate(const Physics& physics, Info& info) const override {
    report_place(place_of(physics), info);
  }

 private:
  static Vector place_of(const Physics& physics) { return {physics.qpos[0], physics.qpos[1]}; }
};

// Hopper and Walker2d, which must keep their height and stay upright.
class Upright final : public Runner {
 public:
  explicit Upright(const Arguments& arguments)
      : Runner(arguments, kEven, 1),
        survival_(arguments),
        heights_(arguments.range("healthy_z_range")),
        angles_(arguments.range("healthy_angle_range")) {
    if (arguments.has("healthy_state_range")) states_ = arguments.range("healthy_state_range");
  }

  Outcome step(Physics& physics, Action action, Info& info) const override {
    const double forward = forward_reward(run(physics, action, info), info);
    const double effort = control_cost(control_weight_, action);
    const bool healthy = is_healthy(physics);
    info.put("reward_ctrl", -effort);
    info.put("reward_survive", survival_.reward(healthy));
    return {forward + survival_.reward(healthy) - effort, survival_.ends(healthy)};
  }

  void observe(const Physics& physics, Observation& observation) const override {
    observation.add(physics.qpos.after(hidden_));
    observation.add_clipped(physics.qvel, {-10, 10});
  }

  void locate(const Physics& physics, Info& info) const override {
    info.put("x_position", physics.qpos[0]);
    info.put("z_distance_from_origin", physics.qpos[1] - physics.init_qpos[1]);
  }

 private:
  bool is_healthy(const Physics& physics) const {
    const auto are_in_range = [this](Numbers values) {
      return std::all_of(values.begin(), values.end(),
                         [this](double value) { return states_->surrounds(value); });
    };
    return heights_.surrounds(physics.qpos[1]) && angles_.surrounds(physics.qpos[2]) &&
           (!states_ || (are_in_range(physics.qpos.after(2)) && are_in_range(physics.qvel)));
  }

  const Survival survival_;
  const Range heights_, angles_;
  std::optional<Range> states_;
};

class Ant final : public Runner {
 public:
  explicit Ant(const Arguments& arguments)
      : Runner(arguments, kNormal, 2),
        is_v4_(arguments.is_v4()),
        torso_(arguments.index("main_body")),
        survival_(arguments),
        heights_(arguments.range("healthy_z_range")),
        forces_(arguments.range("contact_force_range")),
        contact_weight_(arguments.number("contact_cost_weight")),
        shows_contacts_(
            arguments.number(is_v4_ ? "use_contact_forces" : "include_cfrc_ext_in_observation")),
        pays_for_contacts_(!is_v4_ || shows_contacts_) {}

  Outcome step(Physics& physics, Action action, Info& info) const override {
    const Vector before = physics.position_of(torso_);
    physics.advance(action);
    const Vector velocity = (physics.position_of(torso_) - before) / physics.dt;
    const bool healthy =
        is_finite(physics.qpos) && is_finite(physics.qvel) && heights_.includes(physics.qpos[2]);
    const double effort = control_cost(control_weight_, action);
    const double contacts = pays_for_contacts_ ? contact_cost(physics) : 0;

    report_velocity(velocity, info);
    info.put("reward_survive", survival_.reward(healthy));
    info.put("reward_contact", -contacts);
    // v4 reports the one cost under the other's name.
    info.put("reward_ctrl", is_v4_ && pays_for_contacts_ ? -contacts : -effort);
    return {forward_reward(velocity.x, info) + survival_.reward(healthy) - (effort + contacts),
            survival_.ends(healthy)};
  }

  void observe(const Physics& physics, Observation& observation) const override {
    Runner::observe(physics, observation);
    // v5 leaves out the world body.
    if (shows_contacts_) observation.add_clipped(physics.cfrc_ext.after(is_v4_ ? 0 : 6), forces_);
  }

  void locate(const Physics& physics, Info& info) const override {
    report_place(is_v4_ ? physics.position_of(torso_) : row_of(physics.qpos, 0), info);
  }

 private:
  double contact_cost(Physics& physics) const {
    physics.find_body_forces();
    return contact_weight_ * sum(physics.cfrc_ext, [this](double force) {
             return forces_.clip(force) * forces_.clip(force);
           });
  }

  const bool is_v4_;
  const std::size_t torso_;
  const Survival survival_;
  const Range heights_, forces_;
  const double contact_weight_;
  const bool shows_contacts_, pays_for_contacts_;
};

}  // namespace

std::unique_ptr<Task> make_runner(const std::string& name, const Arguments& arguments) {
  if (name == "ant") return std::make_unique<Ant>(arguments);
  if (name == "half_cheetah") return std::make_unique<HalfCheetah>(arguments);
  if (name == "hopper" || name == "walker2d") return std::make_unique<Upright>(arguments);
  if (name == "swimmer") return std::make_unique<Swimmer>(arguments);
  return nullptr;
}

}  // namespace envbatch::mujoco
