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

  void observe(const Arrays& physics, Observation& observation) const override {
    observation.add(physics.qpos.after(hidden_));
    observation.add(physics.qvel);
  }

  double forward_reward(double speed, Info& info) const {
    const double reward = forward_weight_ * speed;
    for (const Key key :
         {Key::kRewardForward, Key::kForwardReward, Key::kRewardRun, Key::kRewardFwd}) {
      info.put(key, reward);
    }
    return reward;
  }

  Vector mark(const Arrays& physics) const override { return {physics.qpos[0], 0}; }

  // Of a body that moves in a vertical plane.
  static double speed_since(Vector before, const Arrays& physics, Info& info) {
    const double speed = (physics.qpos[0] - before.x) / physics.dt;
    info.put(Key::kXVelocity, speed);
    return speed;
  }

  const double forward_weight_, control_weight_;
  const std::size_t hidden_;
};

class HalfCheetah final : public Runner {
 public:
  explicit HalfCheetah(const Arguments& arguments) : Runner(arguments, kNormal, 1) {}

  Outcome judge(const Arrays& physics, Vector before, Action action, Info& info) const override {
    const double forward = forward_reward(speed_since(before, physics, info), info);
    const double effort = control_cost(control_weight_, action);
    info.put(Key::kRewardCtrl, -effort);
    return {forward - effort};
  }

  void locate(const Arrays& physics, Info& info) const override {
    info.put(Key::kXPosition, physics.qpos[0]);
  }
};

class Swimmer final : public Runner {
 public:
  explicit Swimmer(const Arguments& arguments) : Runner(arguments, kEven, 2) {}

  Vector mark(const Arrays& physics) const override { return place_of(physics); }

  Outcome judge(const Arrays& physics, Vector before, Action action, Info& info) const override {
    const Vector velocity = (place_of(physics) - before) / physics.dt;
    const double effort = control_cost(control_weight_, action);
    report_velocity(velocity, info);
    info.put(Key::kRewardCtrl, -effort);
    return {forward_reward(velocity.x, info) - effort};
  }

  void locate(const Arrays& physics, Info& info) const override {
    report_place(place_of(physics), info);
  }

 private:
  static Vector place_of(const Arrays& physics) { return {physics.qpos[0], physics.qpos[1]}; }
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

  Outcome judge(const Arrays& physics, Vector before, Action action, Info& info) const override {
    const double forward = forward_reward(speed_since(before, physics, info), info);
    const double effort = control_cost(control_weight_, action);
    const bool healthy = is_healthy(physics);
    info.put(Key::kRewardCtrl, -effort);
    info.put(Key::kRewardSurvive, survival_.reward(healthy));
    return {forward + survival_.reward(healthy) - effort, survival_.ends(healthy)};
  }

  void observe(const Arrays& physics, Observation& observation) const override {
    observation.add(physics.qpos.after(hidden_));
    observation.add_clipped(physics.qvel, {-10, 10});
  }

  void locate(const Arrays& physics, Info& info) const override {
    info.put(Key::kXPosition, physics.qpos[0]);
    info.put(Key::kZDistanceFromOrigin, physics.qpos[1] - physics.init_qpos[1]);
  }

 private:
  bool is_healthy(const Arrays& physics) const {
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

  unsigned readings() const override {
    return rigid::kPlaces | pays_for_contacts_ * rigid::kBodyForces;
  }
  Vector mark(const Arrays& physics) const override { return physics.position_of(torso_); }

  Outcome judge(const Arrays& physics, Vector before, Action action, Info& info) const override {
    const Vector velocity = (physics.position_of(torso_) - before) / physics.dt;
    const bool healthy =
        is_finite(physics.qpos) && is_finite(physics.qvel) && heights_.includes(physics.qpos[2]);
    const double effort = control_cost(control_weight_, action);
    const double contacts = pays_for_contacts_ ? contact_cost(physics) : 0;

    report_velocity(velocity, info);
    info.put(Key::kRewardSurvive, survival_.reward(healthy));
    info.put(Key::kRewardContact, -contacts);
    // v4 reports the one cost under the other's name.
    info.put(Key::kRewardCtrl, is_v4_ && pays_for_contacts_ ? -contacts : -effort);
    return {forward_reward(velocity.x, info) + survival_.reward(healthy) - (effort + contacts),
            survival_.ends(healthy)};
  }

  void observe(const Arrays& physics, Observation& observation) const override {
    Runner::observe(physics, observation);
    // v5 leaves out the world body.
    if (shows_contacts_) observation.add_clipped(physics.cfrc_ext.after(is_v4_ ? 0 : 6), forces_);
  }

  void locate(const Arrays& physics, Info& info) const override {
    report_place(is_v4_ ? physics.position_of(torso_) : row_of(physics.qpos, 0), info);
  }

 private:
  double contact_cost(const Arrays& physics) const {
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
