// Arms that bring something to a goal. The last joints of each model place the goal and any object.
#include "families/mujoco/task.hpp"

namespace envbatch::mujoco {
namespace {

void start_nearly_still(const Arrays& physics, StartNoise noise, std::size_t still_joints) {
  noise.scatter_evenly(physics.qvel, physics.init_qvel, 0.005);
  for (double& velocity : physics.qvel.last(still_joints)) velocity = 0;
}

class Reacher final : public Task {
 public:
  explicit Reacher(const Arguments& arguments)
      : is_v4_(arguments.is_v4()),
        fingertip_(arguments.index("fingertip")),
        target_(arguments.index("target")),
        distance_weight_(arguments.number("reward_dist_weight", 1)),
        control_weight_(arguments.number("reward_control_weight", 1)) {}

  void start(const Arrays& physics, StartNoise noise) const override {
    noise.scatter_evenly(physics.qpos, physics.init_qpos, 0.1);
    Vector goal;
    do {
      goal = {noise.uniform(-0.2, 0.2), noise.uniform(-0.2, 0.2)};
    } while (goal.length() >= 0.2);
    physics.qpos.last(2)[0] = goal.x;
    physics.qpos.last(2)[1] = goal.y;
    start_nearly_still(physics, noise, 2);
  }

  unsigned readings() const override { return rigid::kPlaces; }
  Vector mark(const Arrays& physics) const override { return miss(physics); }

  Outcome judge(const Arrays& physics, Vector before, Action action, Info& info) const override {
    const double distance = distance_weight_ * (is_v4_ ? before : miss(physics)).length();
    const double effort = control_cost(control_weight_, action);
    info.put(Key::kRewardDist, -distance);
    info.put(Key::kRewardCtrl, -effort);
    return {-distance - effort};
  }

  void observe(const Arrays& physics, Observation& observation) const override {
    observation.add(physics.qpos.first(2), [](double angle) { return std::cos(angle); });
    observation.add(physics.qpos.first(2), [](double angle) { return std::sin(angle); });
    observation.add(physics.qpos.after(2));
    observation.add(physics.qvel.first(2));
    observation.add(miss(physics).x);
    observation.add(miss(physics).y);
    if (is_v4_) observation.add(miss(physics).z);
  }

 private:
  Vector miss(const Arrays& physics) const {
    return physics.position_of(fingertip_) - physics.position_of(target_);
  }

  const bool is_v4_;
  const std::size_t fingertip_, target_;
  const double distance_weight_, control_weight_;
};

class Pusher final : public Task {
 public:
  explicit Pusher(const Arguments& arguments)
      : hand_(arguments.index("tips_arm")),
        object_(arguments.index("object")),
        goal_(arguments.index("goal")),
        reach_weight_(arguments.number("reward_near_weight")),
        distance_weight_(arguments.number("reward_dist_weight")),
        control_weight_(arguments.number("reward_control_weight")) {}

  void start(const Arrays& physics, StartNoise noise) const override {
    Vector object;
    do {
      object = {noise.uniform(-0.3, 0), noise.uniform(-0.2, 0.2)};
    } while (object.length() <= 0.17);
    std::copy(physics.init_qpos.begin(), physics.init_qpos.end(), physics.qpos.begin());
    const Numbers places = physics.qpos.last(4);
    places[0] = object.x;
    places[1] = object.y;
    places[2] = places[3] = 0;
    start_nearly_still(physics, noise, 4);
  }

  unsigned readings() const override { return rigid::kPlaces; }

  Outcome judge(const Arrays& physics, Vector, Action action, Info& info) const override {
    const Vector object = physics.position_of(object_);
    const double reach = reach_weight_ * (object - physics.position_of(hand_)).length();
    const double distance = distance_weight_ * (object - physics.position_of(goal_)).length();
    const double effort = control_cost(control_weight_, action);
    info.put(Key::kRewardNear, -reach);
    info.put(Key::kRewardDist, -distance);
    info.put(Key::kRewardCtrl, -effort);
    return {-distance - effort - reach};
  }

  void observe(const Arrays& physics, Observation& observation) const override {
    observation.add(physics.qpos.first(7));
    observation.add(physics.qvel.first(7));
    for (const std::size_t body : {hand_, object_, goal_}) {
      observation.add(physics.xpos.after(3 * body).first(3));
    }
  }

 private:
  const std::size_t hand_, object_, goal_;
  const double reach_weight_, distance_weight_, control_weight_;
};

}  // namespace

std::unique_ptr<Task> make_arm(const std::string& name, const Arguments& arguments) {
  if (name == "reacher") return std::make_unique<Reacher>(arguments);
  if (name == "pusher") return std::make_unique<Pusher>(arguments);
  return nullptr;
}

}  // namespace envbatch::mujoco
