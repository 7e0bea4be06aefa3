// Bodies in a fluid.
#include "families/dm_control/task.hpp"

namespace envbatch::dm_control {
namespace {

class Swimmer final : public Task {
 public:
  explicit Swimmer(const Settings& settings)
      : Task(kPlaces | kFrames | kGeoms | kMotionSensors),
        head_(settings.body("head")),
        nose_(settings.geom("nose")),
        target_(settings.geom("target")),
        light_(settings.light("target_light")),
        velocities_(settings.sensor("head_vel")) {}

  void begin(Start& start) const override {
    start.scatter_joints();
    const double reach = start.random.random() < 0.2 ? 0.3 : 2;
    for (const Axis axis : {kX, kY}) {
      start.scene.geom_pos[3 * target_ + axis] = start.scene.light_pos[3 * light_ + axis] =
          start.uniform(-reach, reach);
    }
  }

  void observe(const Scene& scene, Observation& observation) const override {
    const Vector way = way_to_go(scene);
    observation.add(scene.qpos.after(3), way.x, way.y);
    // Each link has a velocimeter and then a gyro.
    for (Numbers rest = scene.sensordata.after(velocities_); rest.size() > 0;
         rest = rest.after(6)) {
      observation.add(rest[kX], rest[kY], rest[3 + kZ]);
    }
  }

  double reward(const Scene& scene) const override {
    const double radius = scene.geom_radius(target_);
    return long_tail(Bounds{0, radius}.miss(way_to_go(scene).length()), 5 * radius);
  }

 private:
  Vector way_to_go(const Scene& scene) const {
    return scene.frame(head_).local(scene.geom(target_) - scene.geom(nose_)).flat();
  }

  const std::size_t head_, nose_, target_, light_, velocities_;
};

class Fish final : public Task {
 public:
  Fish(const Settings& settings, bool has_target)
      : Task(kPlaces | kFrames | kGeoms),
        torso_(settings.body("torso")),
        mouth_(settings.geom("mouth")),
        target_(settings.geom("target")),
        has_target_(has_target) {
    for (const char* name : {"tail1", "tail_twist", "tail2", "finright_roll", "finright_pitch",
                             "finleft_roll", "finleft_pitch"}) {
      fins_.push_back(settings.joint(name).position);
    }
  }

  void begin(Start& start) const override {
    start.turn(start.scene.qpos.after(3).first(4));
    for (const std::size_t fin : fins_) start.scene.qpos[fin] = start.uniform(-0.2, 0.2);
    if (!has_target_) return;
    const Numbers target = start.scene.geom_pos.after(3 * target_);
    for (const Axis axis : {kX, kY}) target[axis] = start.uniform(-0.4, 0.4);
    target[kZ] = start.uniform(0.1, 0.3);
  }

  void observe(const Scene& scene, Observation& observation) const override {
    for (const std::size_t fin : fins_) observation.add(scene.qpos[fin]);
    observation.add(scene.frame(torso_)(kZ, kZ));
    if (has_target_) observation.add(way_to_go(scene));
    observation.add(scene.qvel);
  }

  double reward(const Scene& scene) const override {
    const double upright = scene.frame(torso_)(kZ, kZ);
    if (!has_target_) return bell(1 - upright, 1);
    const double radii = scene.geom_radius(mouth_) + scene.geom_radius(target_);
    const double near = bell(Bounds{0, radii}.miss(way_to_go(scene).length()), 2 * radii);
    return (7 * near + (upright + 1) / 2) / 8;
  }

 private:
  Vector way_to_go(const Scene& scene) const {
    return frame_in(scene.geom_xmat, mouth_).local(scene.geom(target_) - scene.geom(mouth_));
  }

  const std::size_t torso_, mouth_, target_;
  const bool has_target_;
  std::vector<std::size_t> fins_;
};

}  // namespace

std::unique_ptr<Task> make_swimmer(const std::string& name, const Settings& settings) {
  if (name == "swimmer.Swimmer") return std::make_unique<Swimmer>(settings);
  if (name == "fish.Upright") return std::make_unique<Fish>(settings, /*has_target=*/false);
  if (name == "fish.Swim") return std::make_unique<Fish>(settings, /*has_target=*/true);
  return nullptr;
}

}  // namespace envbatch::dm_control
