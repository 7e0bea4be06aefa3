// A human figure that walks, or gets up from the floor (Tassa, Erez and Todorov, 2012).
#include <limits>

#include "families/mujoco/task.hpp"

namespace envbatch::mujoco {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Figure : public NoisyStart {
 protected:
  explicit Figure(const Arguments& arguments)
      : NoisyStart(arguments.number("reset_noise_scale", 0.01), kEven),
        is_v4_(arguments.is_v4()),
        control_weight_(arguments.number("ctrl_cost_weight", 0.1)),
        hidden_(arguments.hidden_positions(2)),
        shows_inertia_(arguments.is_on("include_cinert_in_observation")),
        shows_velocities_(arguments.is_on("include_cvel_in_observation")),
        shows_actuators_(arguments.is_on("include_qfrc_actuator_in_observation")),
        shows_contacts_(arguments.is_on("include_cfrc_ext_in_observation")) {}

  void observe(const Arrays& physics, Observation& observation) const final {
    // v5 leaves out what is always zero: the world body, and the free joint's actuators.
    const std::size_t skipped = !is_v4_;
    observation.add(physics.qpos.after(hidden_));
    observation.add(physics.qvel);
    if (shows_inertia_) observation.add(physics.cinert.after(10 * skipped));
    if (shows_velocities_) observation.add(physics.cvel.after(6 * skipped));
    if (shows_actuators_) observation.add(physics.qfrc_actuator.after(6 * skipped));
    if (shows_contacts_) observation.add(physics.cfrc_ext.after(6 * skipped));
  }

  unsigned readings() const final {
    return rigid::kPlaces | rigid::kBodyMotion | rigid::kBodyForces | rigid::kMotorForces |
           rigid::kTendons;
  }

  double effort_cost(const Arrays& physics, Info& info) const {
    const double effort = control_weight_ * sum_of_squares(physics.ctrl);
    info.put(Key::kRewardCtrl, -effort);
    info.put(Key::kRewardQuadctrl, -effort);
    return effort;
  }

  static void report_tendons(const Arrays& physics, Info& info) {
    info.put(Key::kTendonLength, physics.ten_length);
    info.put(Key::kTendonVelocity, physics.ten_velocity);
  }

  const bool is_v4_;

 private:
  const double control_weight_;
  const std::size_t hidden_;
  const bool shows_inertia_, shows_velocities_, shows_actuators_, shows_contacts_;
};

class Humanoid final : public Figure {
 public:
  explicit Humanoid(const Arguments& arguments)
      : Figure(arguments),
        survival_(arguments),
        heights_(arguments.range("healthy_z_range")),
        forward_weight_(arguments.number("forward_reward_weight")),
        contact_weight_(arguments.number("contact_cost_weight", 0)),
        contact_costs_(is_v4_ ? Range{} : arguments.range("contact_cost_range")) {}

  Vector mark(const Arrays& physics) const override { return centre_of_mass(physics); }

  Outcome judge(const Arrays& physics, Vector before, Action, Info& info) const override {
    const double effort = effort_cost(physics, info);
    const Vector velocity = (centre_of_mass(physics) - before) / physics.dt;
    const double forward = forward_weight_ * velocity.x;
    const bool healthy = heights_.surrounds(physics.qpos[2]);
    const double contacts =
        is_v4_ ? 0 : contact_costs_.clip(contact_weight_ * sum_of_squares(physics.cfrc_ext));

    report_velocity(velocity, info);
    for (const Key key : {Key::kRewardForward, Key::kForwardReward, Key::kRewardLinvel}) {
      info.put(key, forward);
    }
    for (const Key key : {Key::kRewardSurvive, Key::kRewardAlive}) {
      info.put(key, survival_.reward(healthy));
    }
    info.put(Key::kRewardContact, -contacts);
    return {forward + survival_.reward(healthy) - (effort + contacts), survival_.ends(healthy)};
  }

  void locate(const Arrays& physics, Info& info) const override {
    report_place(is_v4_ ? centre_of_mass(physics) : row_of(physics.qpos, 0), info);
    report_tendons(physics, info);
  }

 private:
  static Vector centre_of_mass(const Arrays& physics) {
    Vector moment{0, 0};
    for (std::size_t body = 0; body < physics.body_mass.size(); ++body) {
      moment.x += physics.body_mass[body] * row_of(physics.xipos, body).x;
      moment.y += physics.body_mass[body] * row_of(physics.xipos, body).y;
    }
    return moment / sum(physics.body_mass, [](double mass) { return mass; });
  }

  const Survival survival_;
  const Range heights_;
  const double forward_weight_, contact_weight_;
  const Range contact_costs_;
};

class HumanoidStandup final : public Figure {
 public:
  explicit HumanoidStandup(const Arguments& arguments)
      : Figure(arguments),
        impact_weight_(arguments.number("impact_cost_weight", 0.5e-6)),
        impact_costs_(is_v4_ ? Range{-kInfinity, 10} : arguments.range("impact_cost_range")) {}

  Outcome judge(const Arrays& physics, Vector, Action, Info& info) const override {
    const double effort = effort_cost(physics, info);
    // The reference takes uph_cost_weight, and does not apply it.
    const double height = physics.qpos[2] / physics.timestep;
    const double impacts = impact_costs_.clip(impact_weight_ * sum_of_squares(physics.cfrc_ext));
    info.put(Key::kRewardLinup, height);
    info.put(Key::kRewardImpact, -impacts);
    return {height - effort - impacts + 1};
  }

  void locate(const Arrays& physics, Info& info) const override {
    report_place(row_of(physics.qpos, 0), info);
    info.put(Key::kZDistanceFromOrigin, physics.qpos[2] - physics.init_qpos[2]);
    report_tendons(physics, info);
  }

 private:
  const double impact_weight_;
  const Range impact_costs_;
};

}  // namespace

std::unique_ptr<Task> make_humanoid(const std::string& name, const Arguments& arguments) {
  if (name == "humanoid") return std::make_unique<Humanoid>(arguments);
  if (name == "humanoidstandup") return std::make_unique<HumanoidStandup>(arguments);
  return nullptr;
}

}  // namespace envbatch::mujoco
