// Things to bring to a target: a point, the tip of an arm, and a ball on a string.
#include "families/dm_control/task.hpp"

namespace envbatch::dm_control {
namespace {

class PointMass final : public Task {
 public:
  explicit PointMass(const Settings& settings)
      : Task(kPlaces | kFrames | kGeoms),
        point_(settings.geom("pointmass")),
        target_(settings.geom("target")) {}

  void begin(Start& start) const override { start.scatter_joints(); }

  void observe(const Scene& scene, Observation& observation) const override {
    observation.add(scene.qpos, scene.qvel);
  }

  double reward(const Scene& scene) const override {
    const double distance = (scene.geom(target_) - scene.geom(point_)).length();
    const double radius = scene.geom_radius(target_);
    return bell(Bounds{0, radius}.miss(distance), radius) * thrift(scene.ctrl);
  }

 private:
  const std::size_t point_, target_;
};

class Reacher final : public Task {
 public:
  explicit Reacher(const Settings& settings)
      : Task(kPlaces | kFrames | kGeoms),
        finger_(settings.geom("finger")),
        target_(settings.geom("target")) {}

  void begin(Start& start) const override {
    start.scatter_joints();
    const double bearing = start.uniform(0, 2 * kPi), distance = start.uniform(0.05, 0.2);
    start.scene.geom_pos[3 * target_ + kX] = distance * std::sin(bearing);
    start.scene.geom_pos[3 * target_ + kY] = distance * std::cos(bearing);
  }

  void observe(const Scene& scene, Observation& observation) const override {
    const Vector way = way_to_go(scene);
    observation.add(scene.qpos, way.x, way.y, scene.qvel);
  }

  double reward(const Scene& scene) const override {
    return way_to_go(scene).length() <= scene.geom_radius(target_) + scene.geom_radius(finger_);
  }

 private:
  Vector way_to_go(const Scene& scene) const {
    return (scene.geom(target_) - scene.geom(finger_)).flat();
  }

  const std::size_t finger_, target_;
};

class BallInCup final : public Task {
 public:
  explicit BallInCup(const Settings& settings)
      : Task(kPlaces),
        across_(settings.joint("ball_x").position),
        up_(settings.joint("ball_z").position),
        ball_(settings.body("ball")),
        ball_geom_(settings.geom("ball")),
        cup_(settings.site("target")) {}

  void begin(Start& start) const override {
    start.until_nothing_touches([&] {
      start.scene.qpos[across_] = start.uniform(-0.2, 0.2);
      start.scene.qpos[up_] = start.uniform(0.2, 0.5);
    });
  }

  void observe(const Scene& scene, Observation& observation) const override {
    observation.add(scene.qpos, scene.qvel);
  }

  double reward(const Scene& scene) const override {
    const Vector offset = scene.site(cup_) - scene.body(ball_),
                 room = row_of(scene.site_size, cup_);
    const double radius = scene.geom_radius(ball_geom_);
    return std::abs(offset.x) < room.x - radius && std::abs(offset.z) < room.z - radius;
  }

 private:
  const std::size_t across_, up_, ball_, ball_geom_, cup_;
};

}  // namespace

std::unique_ptr<Task> make_reacher(const std::string& name, const Settings& settings) {
  if (name == "point_mass.PointMass") return std::make_unique<PointMass>(settings);
  if (name == "reacher.Reacher") return std::make_unique<Reacher>(settings);
  if (name == "ball_in_cup.BallInCup") return std::make_unique<BallInCup>(settings);
  return nullptr;
}

}  // namespace envbatch::dm_control
