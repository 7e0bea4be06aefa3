// Poles to swing up and to balance.
#include "families/dm_control/task.hpp"

namespace envbatch::dm_control {
namespace {

class Pendulum final : public Task {
 public:
  explicit Pendulum(const Settings& settings)
      : Task(kFrames), pole_(settings.body("pole")), upright_{settings.number("COSINE_BOUND"), 1} {}

  void begin(Start& start) const override { start.scene.qpos[0] = start.angle(); }

  void observe(const Scene& scene, Observation& observation) const override {
    const Frame pole = scene.frame(pole_);
    observation.add(pole(kZ, kZ), pole(kX, kZ), scene.qvel);
  }

  double reward(const Scene& scene) const override {
    return upright_.include(scene.frame(pole_)(kZ, kZ));
  }

 private:
  const std::size_t pole_;
  const Bounds upright_;
};

class Acrobot final : public Task {
 public:
  explicit Acrobot(const Settings& settings)
      : Task(kPlaces | kFrames),
        upper_(settings.body("upper_arm")),
        lower_(settings.body("lower_arm")),
        tip_(settings.site("tip")),
        target_(settings.site("target")),
        is_sparse_(settings.is_on("sparse")) {}

  void begin(Start& start) const override {
    for (double& angle : start.scene.qpos) angle = start.angle();
  }

  void observe(const Scene& scene, Observation& observation) const override {
    const Frame upper = scene.frame(upper_), lower = scene.frame(lower_);
    observation.add(upper(kX, kZ), lower(kX, kZ), upper(kZ, kZ), lower(kZ, kZ), scene.qvel);
  }

  double reward(const Scene& scene) const override {
    const double distance = (scene.site(target_) - scene.site(tip_)).length();
    const Bounds inside{0, scene.site_radius(target_)};
    return is_sparse_ ? inside.include(distance) : bell(inside.miss(distance), 1);
  }

 private:
  const std::size_t upper_, lower_, tip_, target_;
  const bool is_sparse_;
};

class Cartpole final : public Task {
 public:
  explicit Cartpole(const Settings& settings)
      : Task(kFrames),
        pole_(settings.body("pole_1")),
        centred_{settings.number("CART_RANGE 0"), settings.number("CART_RANGE 1")},
        upright_{settings.number("ANGLE_COSINE_RANGE 0"), settings.number("ANGLE_COSINE_RANGE 1")},
        hangs_(settings.is_on("swing_up")),
        is_sparse_(settings.is_on("sparse")) {}

  void begin(Start& start) const override {
    const Numbers qpos = start.scene.qpos;
    qpos[kCart] = hangs_ ? 0.01 * start.normal() : start.uniform(-0.1, 0.1);
    qpos[kHinge] = hangs_ ? kPi + 0.01 * start.normal() : start.uniform(-0.034, 0.034);
    for (double& speed : start.scene.qvel) speed = 0.01 * start.normal();
  }

  void observe(const Scene& scene, Observation& observation) const override {
    const Frame pole = scene.frame(pole_);
    observation.add(scene.qpos[kCart], pole(kZ, kZ), pole(kX, kZ), scene.qvel);
  }

  double reward(const Scene& scene) const override {
    const double place = scene.qpos[kCart], cosine = scene.frame(pole_)(kZ, kZ);
    if (is_sparse_) return centred_.include(place) && upright_.include(cosine);
    const double calm = (1 + bell(scene.qvel[kHinge], 5)) / 2;
    return (cosine + 1) / 2 * thrift(scene.ctrl) * calm * ((1 + bell(place, 2)) / 2);
  }

 private:
  enum : std::size_t { kCart, kHinge };

  const std::size_t pole_;
  const Bounds centred_, upright_;
  const bool hangs_, is_sparse_;
};

}  // namespace

std::unique_ptr<Task> make_pole(const std::string& name, const Settings& settings) {
  if (name == "pendulum.SwingUp") return std::make_unique<Pendulum>(settings);
  if (name == "acrobot.Balance") return std::make_unique<Acrobot>(settings);
  if (name == "cartpole.Balance") return std::make_unique<Cartpole>(settings);
  return nullptr;
}

}  // namespace envbatch::dm_control
