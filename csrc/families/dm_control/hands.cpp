// A finger that turns a toy, and a hand that carries a ball. Both work in the plane of x and z.
#include "families/dm_control/task.hpp"

namespace envbatch::dm_control {
namespace {

class Finger : public Task {
 public:
  explicit Finger(const Settings& settings)
      : Task(kMotionSensors | kForceSensors),
        spin_(settings.sensor("hinge_velocity")),
        tip_(settings.sensor("tip")),
        pivot_(settings.sensor("spinner")),
        angles_{settings.sensor("proximal"), settings.sensor("distal")},
        speeds_{settings.sensor("proximal_velocity"), settings.sensor("distal_velocity"), spin_},
        touches_{settings.sensor("touchtop"), settings.sensor("touchbottom")} {}

  void begin(Start& start) const override {
    start.until_nothing_touches([&] { start.scatter_joints(); });
  }

  void observe(const Scene& scene, Observation& observation) const override {
    const Vector tip = from_pivot(scene, tip_);
    for (const std::size_t at : angles_) observation.add(scene.sensordata[at]);
    observation.add(tip.x, tip.y);
    for (const std::size_t at : speeds_) observation.add(scene.sensordata[at]);
    for (const std::size_t at : touches_) observation.add(std::log1p(scene.sensordata[at]));
  }

 protected:
  Vector from_pivot(const Scene& scene, std::size_t sensor) const {
    const Vector offset = scene.sensed(sensor) - scene.sensed(pivot_);
    return {offset.x, offset.z};
  }

  const std::size_t spin_, tip_;

 private:
  const std::size_t pivot_, angles_[2], speeds_[3], touches_[2];
};

class Spin final : public Finger {
 public:
  explicit Spin(const Settings& settings)
      : Finger(settings), goal_(settings.number("SPIN_VELOCITY")) {}

  double reward(const Scene& scene) const override { return scene.sensordata[spin_] <= -goal_; }

 private:
  const double goal_;
};

class Turn final : public Finger {
 public:
  explicit Turn(const Settings& settings)
      : Finger(settings),
        hinge_(settings.joint_index("hinge")),
        cap_(settings.geom("cap1")),
        target_(settings.sensor("target")),
        target_site_(settings.site("target")) {}

  void begin(Start& start) const override {
    const Scene& scene = start.scene;
    const Vector hinge = row_of(scene.xanchor, hinge_), cap = row_of(scene.geom_size, cap_);
    const double bearing = start.angle(), radius = cap.x + cap.y + cap.z;
    scene.site_pos[3 * target_site_ + kX] = hinge.x + radius * std::sin(bearing);
    scene.site_pos[3 * target_site_ + kZ] = hinge.z + radius * std::cos(bearing);
    Finger::begin(start);
  }

  void observe(const Scene& scene, Observation& observation) const override {
    Finger::observe(scene, observation);
    const Vector target = from_pivot(scene, target_);
    observation.add(target.x, target.y, gap(scene));
  }

  double reward(const Scene& scene) const override { return gap(scene) <= 0; }

 private:
  double gap(const Scene& scene) const {
    const Vector way = from_pivot(scene, target_) - from_pivot(scene, tip_);
    return way.length() - scene.site_radius(target_site_);
  }

  const std::size_t hinge_, cap_, target_, target_site_;
};

class BringBall final : public Task {
 public:
  explicit BringBall(const Settings& settings)
      : Task(kPlaces | kFrames | kForceSensors),
        finger_(settings.joint("finger")),
        thumb_(settings.joint("thumb")),
        ball_joints_{settings.joint("ball_x"), settings.joint("ball_z"), settings.joint("ball_y")},
        hand_(settings.body("hand")),
        ball_(settings.body("ball")),
        target_(settings.body("target_ball")),
        grasp_(settings.site("grasp")),
        ball_site_(settings.site("ball")),
        target_site_(settings.site("target_ball")),
        close_(settings.number("CLOSE")),
        in_hand_(settings.number("P_IN_HAND")),
        in_target_(settings.number("P_IN_TARGET")),
        shows_everything_(settings.is_on("fully_observable")) {
    for (const char* name : {"arm_root", "arm_shoulder", "arm_elbow", "arm_wrist", "finger",
                             "fingertip", "thumb", "thumbtip"}) {
      arm_.push_back(settings.joint(name));
    }
    for (const std::string name : {"palm", "finger", "thumb", "fingertip", "thumbtip"}) {
      touches_.push_back(settings.sensor(name + "_touch"));
    }
  }

  void begin(Start& start) const override {
    start.until_nothing_touches([&] {
      const Numbers qpos = start.scene.qpos;
      for (const Joint& joint : arm_) {
        qpos[joint.position] =
            joint.is_limited ? start.uniform(joint.low, joint.high) : start.angle();
      }
      qpos[finger_.position] = qpos[thumb_.position];
      const Pose ball = pose_of_ball(start, place_target(start));
      qpos[ball_joints_[0].position] = ball.x;
      qpos[ball_joints_[1].position] = ball.z;
      qpos[ball_joints_[2].position] = ball.angle;
    });
  }

  void observe(const Scene& scene, Observation& observation) const override {
    for (const Joint& joint : arm_) {
      observation.add(std::sin(scene.qpos[joint.position]), std::cos(scene.qpos[joint.position]));
    }
    for (const Joint& joint : arm_) observation.add(scene.qvel[joint.dof]);
    for (const std::size_t at : touches_) observation.add(std::log1p(scene.sensordata[at]));
    if (!shows_everything_) return;
    const auto add_pose = [&](std::size_t body) {
      const Vector place = scene.body(body);
      observation.add(place.x, place.z, scene.xquat[4 * body], scene.xquat[4 * body + 1 + kY]);
    };
    add_pose(hand_), add_pose(ball_);
    for (const Joint& joint : ball_joints_) observation.add(scene.qvel[joint.dof]);
    add_pose(target_);
  }

  double reward(const Scene& scene) const override {
    const double distance = (scene.site(ball_site_) - scene.site(target_site_)).length();
    return bell(Bounds{0, close_}.miss(distance), 2 * close_);
  }

 private:
  struct Pose {
    double x, z, angle;
  };

  Pose place_target(Start& start) const {
    const Pose pose{start.uniform(-0.4, 0.4), start.uniform(0.1, 0.4), start.angle()};
    const Scene& scene = start.scene;
    scene.body_pos[3 * target_ + kX] = pose.x, scene.body_pos[3 * target_ + kZ] = pose.z;
    scene.body_quat[4 * target_] = std::cos(pose.angle / 2);
    scene.body_quat[4 * target_ + 1 + kY] = std::sin(pose.angle / 2);
    return pose;
  }

  // A ball that was thrown in an earlier try keeps its speed, as in the reference.
  Pose pose_of_ball(Start& start, Pose target) const {
    const double lot = start.random.random();
    if (lot < in_hand_) {
      start.scene.pose();
      const Vector grasp = start.scene.site(grasp_);
      const Frame frame = frame_in(start.scene.site_xmat, grasp_);
      return {grasp.x, grasp.z, kPi - start.maths.arctan2(frame(kZ, kX), frame(kX, kX))};
    }
    if (lot < in_hand_ + in_target_) return target;
    const Pose loose{start.uniform(-0.5, 0.5), start.uniform(0, 0.7), start.uniform(0, 2 * kPi)};
    start.scene.qvel[ball_joints_[0].dof] = start.uniform(-5, 5);
    return loose;
  }

  const Joint finger_, thumb_, ball_joints_[3];
  const std::size_t hand_, ball_, target_, grasp_, ball_site_, target_site_;
  const double close_, in_hand_, in_target_;
  const bool shows_everything_;
  std::vector<Joint> arm_;
  std::vector<std::size_t> touches_;
};

}  // namespace

std::unique_ptr<Task> make_hand(const std::string& name, const Settings& settings) {
  if (name == "finger.Spin") return std::make_unique<Spin>(settings);
  if (name == "finger.Turn") return std::make_unique<Turn>(settings);
  if (name == "manipulator.Bring") return std::make_unique<BringBall>(settings);
  return nullptr;
}

}  // namespace envbatch::dm_control
