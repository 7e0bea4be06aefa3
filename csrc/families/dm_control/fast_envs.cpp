// A batch of tasks on our own engine, which steps as many envs at once as a register has lanes.
#include "families/dm_control/fast_play.hpp"
#include "families/dm_control/suite_envs.hpp"

namespace envbatch::dm_control {
namespace {

class FastEnvs final : public SuiteEnvs {
 public:
  explicit FastEnvs(const Setup& setup) : SuiteEnvs(setup), physics_(setup), play_(setup, rules_) {
    for (std::size_t count = setup.borrowed.at("data").size(); count > 0; --count) {
      registers_.add(setup, physics_);
    }
  }

  Description describe() const override {
    return description(physics_.frame_nanoseconds(), physics_.lanes);
  }

  void reset(EnvSet block, const double*, Pcg64*, Outputs outputs) override {
    const int frames = rules_.task->settling_frames();
    block.for_each([&](std::size_t env) {
      is_pushed_[env] = false;
      simulate(env, [&](Simulation& scene) {
        draw_start(env, scene);
        rules_.observe(scene, observations_.of(env));
      });
    });
    if (frames > 0) {
      in_lanes(
          block,
          [&](Register& lanes, EnvSet envs) {
            play_.advance(*lanes.engine, lanes.each, envs.size(), frames - 1);
            envs.for_each([&](std::size_t env) { time_.in(states_.of(env))[0] = 0; });
          },
          [](std::size_t, const Lane&) {});
    }
    block.for_each([&](std::size_t env) { report(env, kFirst, outputs); });
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    in_lanes(
        Subset(block, arrays.phases, kRunning).envs(),
        [&](Register& lanes, EnvSet envs) {
          envs.for_each([&](std::size_t env) { control(env, arrays); });
          play_.play(*lanes.engine, lanes.each, envs.size(), /*have_own_constants=*/false);
        },
        [&](std::size_t env, const Lane& lane) { report_step(env, lane.play, arrays); });
  }

  void refresh(std::size_t env) override {
    const Numbers state = states_.of(env);
    is_pushed_[env] =
        !mujoco::is_zero(joint_pushes_.in(state)) || !mujoco::is_zero(body_pushes_.in(state));
  }

 private:
  struct Register {
    Register(const Setup& setup, const mujoco::FastPhysics& physics)
        : engine(physics.new_engine()),
          lanes(physics.lanes, {{setup, 0}, {}, mujoco::rigid_constants(setup)}) {
      engine->set_constants(&lanes[0].constants, 1);
      for (std::size_t index = 0; index < lanes.size(); ++index) {
        // No lane may share an array with the simulation that it was copied from.
        const auto own = [&](Numbers& array) {
          return (array = {memory.emplace_back(array.begin(), array.end()).data(), array.size()})
              .begin();
        };
        auto& [scene, env, constants, play] = *(each[index] = &lanes[index]);
        env.xpos = own(scene.xpos), env.xipos = own(scene.xipos), env.xmat = own(scene.xmat);
        env.site_xpos = own(scene.site_xpos), env.sensordata = own(scene.sensordata);
        own(scene.geom_xpos), own(scene.geom_pos);
      }
    }

    const std::unique_ptr<rigid::Engine> engine;
    std::vector<Lane> lanes;
    Lane* each[rigid::kMostLanes];
    std::deque<std::vector<double>> memory;
  };

  // `advance` takes a register's envs, and `finish` each of them once it has been observed.
  template <class Advance, class Finish>
  void in_lanes(EnvSet all, const Advance& advance, const Finish& finish) {
    const auto lanes = registers_.take();
    for (std::size_t first = 0; first < all.size(); first += physics_.lanes) {
      const EnvSet envs = all.slice(first, physics_.lanes);
      std::size_t index = 0;
      try {
        for (std::size_t at = 0; at < envs.size(); ++at) point_at(envs[at], lanes->lanes[at]);
        advance(*lanes, envs);
        for (; index < envs.size(); ++index) {
          const Lane& lane = lanes->lanes[index];
          FastPlay::require_valid(lane);
          rules_.observe(lane.scene, observations_.of(envs[index]));
          finish(envs[index], lane);
        }
      } catch (const std::exception& error) {
        throw failure(envs[index], error);
      }
    }
  }

  void point_at(std::size_t env, Lane& lane) {
    const Numbers state = states_.of(env);
    lane.env.qpos = (lane.scene.qpos = qpos_.in(state)).begin();
    lane.env.qvel = (lane.scene.qvel = qvel_.in(state)).begin();
    lane.env.ctrl = (lane.scene.ctrl = ctrl_.in(state)).begin();
    lane.env.time = time_.in(state).begin();
    lane.env.warmstart = warmstart_.in(state).begin();
    lane.env.qfrc_applied = is_pushed_[env] ? joint_pushes_.in(state).begin() : nullptr;
    lane.env.xfrc_applied = body_pushes_.in(state).begin();
    if (geom_places_.size > 0) lane.scene.geom_pos = geom_places_.in(layouts_.of(env));
    lane.play = {&steps_[env]};
  }

  using Part = mujoco::Rows::Part;
  const Part time_ = states_.part("time"), qvel_ = states_.part("qvel"),
             warmstart_ = states_.part("warmstart"), joint_pushes_ = states_.part("qfrc_applied"),
             body_pushes_ = states_.part("xfrc_applied"), geom_places_ = layouts_.part("geom_pos");
  std::vector<std::uint8_t> is_pushed_ = std::vector<std::uint8_t>(steps_.size());
  const mujoco::FastPhysics physics_;
  const FastPlay play_;
  mujoco::Workspaces<Register> registers_;
};

}  // namespace

std::unique_ptr<Envs> make_fast_envs(const Setup& setup) {
  return std::make_unique<FastEnvs>(setup);
}

}  // namespace envbatch::dm_control
