// Poles to balance on a cart.
#include "families/mujoco/task.hpp"

namespace envbatch::mujoco {
namespace {

class InvertedPendulum final : public NoisyStart {
 public:
  explicit InvertedPendulum(const Arguments& arguments)
      : NoisyStart(arguments.number("reset_noise_scale", 0.01), kEven), is_v4_(arguments.is_v4()) {}

  Outcome judge(const Arrays& physics, Vector, Action, Info& info) const override {
    const bool has_fallen =
        !is_finite(physics.qpos) || !is_finite(physics.qvel) || std::abs(physics.qpos[1]) > 0.2;
    const double reward = is_v4_ || !has_fallen;
    info.put(Key::kRewardSurvive, reward);
    return {reward, has_fallen};
  }

  void observe(const Arrays& physics, Observation& observation) const override {
    observation.add(physics.qpos);
    observation.add(physics.qvel);
  }

 private:
  const bool is_v4_;
};

class InvertedDoublePendulum final : public NoisyStart {
 public:
  explicit InvertedDoublePendulum(const Arguments& arguments)
      : NoisyStart(arguments.number("reset_noise_scale", 0.1), kNormal),
        is_v4_(arguments.is_v4()),
        healthy_reward_(arguments.number("healthy_reward", 10)) {}

  unsigned readings() const override { return rigid::kPlaces | rigid::kConstraintForces; }

  Outcome judge(const Arrays& physics, Vector, Action, Info& info) const override {
    const Vector tip = row_of(physics.site_xpos, 0);
    const bool has_fallen = tip.z <= 1;
    const double survival = (is_v4_ || !has_fallen) * healthy_reward_;
    const double distance = 0.01 * square(tip.x) + square(tip.z - 2);
    const double speed = 0.001 * square(physics.qvel[1]) + 0.005 * square(physics.qvel[2]);
    info.put(Key::kRewardSurvive, survival);
    info.put(Key::kDistancePenalty, -distance);
    info.put(Key::kVelocityPenalty, -speed);
    return {survival - distance - speed, has_fallen};
  }

  void observe(const Arrays& physics, Observation& observation) const override {
    const Numbers angles = physics.qpos.after(1), forces = physics.qfrc_constraint;
    observation.add(physics.qpos[0]);
    observation.add(angles, [](double angle) { return std::sin(angle); });
    observation.add(angles, [](double angle) { return std::cos(angle); });
    observation.add_clipped(physics.qvel, {-10, 10});
    observation.add_clipped(is_v4_ ? forces : forces.first(1), {-10, 10});
  }

 private:
  static double square(double value) { return value * value; }

  const bool is_v4_;
  const double healthy_reward_;
};

}  // namespace

std::unique_ptr<Task> make_pendulum(const std::string& name, const Arguments& arguments) {
  if (name == "inverted_pendulum") return std::make_unique<InvertedPendulum>(arguments);
  if (name == "inverted_double_pendulum") {
    return std::make_unique<InvertedDoublePendulum>(arguments);
  }
  return nullptr;
}

}  // namespace envbatch::mujoco
