// Bodies with legs, which are paid to stand and to move.
#include "families/dm_control/task.hpp"

namespace envbatch::dm_control {
namespace {

constexpr unsigned kSpeed = kMotionSensors | kTreeVelocity;

class Cheetah final : public Task {
 public:
  explicit Cheetah(const Settings& settings)
      : Task(kSpeed),
        velocity_(settings.sensor("torso_subtreelinvel")),
        goal_(settings.number("RUN_SPEED")) {}

  void begin(Start& start) const override {
    for (const Joint& joint : start.joints) {
      if (joint.is_limited) start.scene.qpos[joint.position] = start.uniform(joint.low, joint.high);
    }
  }
  int settling_frames() const override { return 200; }

  void observe(const Scene& scene, Observation& observation) const override {
    observation.add(scene.qpos.after(1), scene.qvel);
  }

  double reward(const Scene& scene) const override {
    return ramp(at_least(goal_).miss(scene.sensordata[velocity_]), goal_);
  }

 private:
  const std::size_t velocity_;
  const double goal_;
};

class Hopper final : public Task {
 public:
  explicit Hopper(const Settings& settings)
      : Task(kPlaces | kSpeed | kForceSensors),
        torso_(settings.body("torso")),
        foot_(settings.body("foot")),
        velocity_(settings.sensor("torso_subtreelinvel")),
        toe_(settings.sensor("touch_toe")),
        heel_(settings.sensor("touch_heel")),
        standing_{settings.number("STAND_HEIGHT"), 2},
        goal_(settings.number("HOP_SPEED")),
        hops_(settings.is_on("hopping")) {}

  void begin(Start& start) const override { start.scatter_joints(); }

  void observe(const Scene& scene, Observation& observation) const override {
    observation.add(scene.qpos.after(1), scene.qvel, std::log1p(scene.sensordata[toe_]),
                    std::log1p(scene.sensordata[heel_]));
  }

  double reward(const Scene& scene) const override {
    const double height = row_of(scene.xipos, torso_).z - row_of(scene.xipos, foot_).z;
    if (!standing_.include(height)) return 0;
    if (!hops_) return thrift(scene.ctrl);
    return ramp(at_least(goal_).miss(scene.sensordata[velocity_]), goal_ / 2, 0.5);
  }

 private:
  const std::size_t torso_, foot_, velocity_, toe_, heel_;
  const Bounds standing_;
  const double goal_;
  const bool hops_;
};

class Walker final : public Task {
 public:
  explicit Walker(const Settings& settings)
      : Task(kPlaces | kFrames | kSpeed),
        torso_(settings.body("torso")),
        velocity_(settings.sensor("torso_subtreelinvel")),
        height_(settings.number("STAND_HEIGHT")),
        goal_(settings.number("move_speed")) {}

  void begin(Start& start) const override { start.scatter_joints(); }

  void observe(const Scene& scene, Observation& observation) const override {
    for (std::size_t body = 1; body < scene.bodies(); ++body) {
      observation.add(scene.frame(body)(kX, kX), scene.frame(body)(kX, kZ));
    }
    observation.add(scene.body(torso_).z, scene.qvel);
  }

  double reward(const Scene& scene) const override {
    const double tall = bell(at_least(height_).miss(scene.body(torso_).z), height_ / 2);
    const double standing = (3 * tall + (1 + scene.frame(torso_)(kZ, kZ)) / 2) / 4;
    if (goal_ == 0) return standing;
    const double moving = ramp(at_least(goal_).miss(scene.sensordata[velocity_]), goal_ / 2, 0.5);
    return standing * (5 * moving + 1) / 6;
  }

 private:
  const std::size_t torso_, velocity_;
  const double height_, goal_;
};

class Humanoid final : public Task {
 public:
  explicit Humanoid(const Settings& settings)
      : Task(kPlaces | kFrames | kSpeed),
        torso_(settings.body("torso")),
        head_(settings.body("head")),
        limbs_{settings.body("left_hand"), settings.body("left_foot"), settings.body("right_hand"),
               settings.body("right_foot")},
        velocity_(settings.sensor("torso_subtreelinvel")),
        height_(settings.number("STAND_HEIGHT")),
        goal_(settings.number("move_speed")) {}

  void begin(Start& start) const override {
    start.until_nothing_touches([&] { start.scatter_joints(); });
  }

  void observe(const Scene& scene, Observation& observation) const override {
    const Frame torso = scene.frame(torso_);
    observation.add(scene.qpos.after(7), scene.body(head_).z);
    for (const std::size_t limb : limbs_) {
      observation.add(torso.local(scene.body(limb) - scene.body(torso_)));
    }
    observation.add(torso.row(kZ), scene.sensed(velocity_), scene.qvel);
  }

  double reward(const Scene& scene) const override {
    const double tall = bell(at_least(height_).miss(scene.body(head_).z), height_ / 4);
    const double upright = ramp(at_least(0.9).miss(scene.frame(torso_)(kZ, kZ)), 1.9);
    const Vector velocity = scene.sensed(velocity_).flat();
    const double moving = goal_ == 0
                              ? (bell(velocity.x, 2) + bell(velocity.y, 2)) / 2
                              : (5 * ramp(at_least(goal_).miss(velocity.length()), goal_) + 1) / 6;
    return thrift(scene.ctrl) * (tall * upright) * moving;
  }

 private:
  const std::size_t torso_, head_, limbs_[4], velocity_;
  const double height_, goal_;
};

class Quadruped final : public Task {
 public:
  explicit Quadruped(const Settings& settings)
      : Task(kFrames | kMotionSensors | kForceSensors),
        torso_(settings.body("torso")),
        velocity_(settings.sensor("velocimeter")),
        inertial_(settings.indices("inertial sensors")),
        forces_(settings.indices("force sensors")),
        goal_(settings.number("desired_speed")) {
    for (const Joint& joint : settings.joints()) {
      if (joint.kind == Joint::kHinge) hinges_.push_back(joint);
    }
  }

  // It is raised out of the floor, a centimetre at a time.
  void begin(Start& start) const override {
    double orientation[4], height = 0;
    start.turn({orientation, 4});
    start.until_nothing_touches([&] {
      const Numbers qpos = start.scene.qpos;
      start.scene.clear();
      qpos[kX] = qpos[kY] = 0, qpos[kZ] = std::exchange(height, height + 0.01);
      for (std::size_t index = 0; index < 4; ++index) qpos[3 + index] = orientation[index];
    });
  }

  void observe(const Scene& scene, Observation& observation) const override {
    for (const Joint& hinge : hinges_) observation.add(scene.qpos[hinge.position]);
    for (const Joint& hinge : hinges_) observation.add(scene.qvel[hinge.dof]);
    observation.add(scene.act, scene.sensed(velocity_), scene.frame(torso_)(kZ, kZ));
    for (const std::size_t at : inertial_) observation.add(scene.sensordata[at]);
    for (const std::size_t at : forces_) observation.add(std::asinh(scene.sensordata[at]));
  }

  double reward(const Scene& scene) const override {
    return ramp(at_least(1).miss(scene.frame(torso_)(kZ, kZ)), 2) *
           ramp(at_least(goal_).miss(scene.sensordata[velocity_]), goal_, 0.5);
  }

 private:
  const std::size_t torso_, velocity_;
  const std::vector<std::size_t> inertial_, forces_;
  const double goal_;
  std::vector<Joint> hinges_;
};

}  // namespace

std::unique_ptr<Task> make_runner(const std::string& name, const Settings& settings) {
  if (name == "cheetah.Cheetah") return std::make_unique<Cheetah>(settings);
  if (name == "hopper.Hopper") return std::make_unique<Hopper>(settings);
  if (name == "walker.PlanarWalker") return std::make_unique<Walker>(settings);
  if (name == "humanoid.Humanoid") return std::make_unique<Humanoid>(settings);
  if (name == "quadruped.Move") return std::make_unique<Quadruped>(settings);
  return nullptr;
}

}  // namespace envbatch::dm_control
