// A batch of tasks on the installed MuJoCo, which steps one env after another in an MjData.
#include "families/dm_control/suite_envs.hpp"

namespace envbatch::dm_control {
namespace {

class ReferenceEnvs final : public SuiteEnvs {
 public:
  explicit ReferenceEnvs(const Setup& setup) : SuiteEnvs(setup) {}

  Description describe() const override { return description(kFrameNanoseconds, /*lanes=*/1); }

  void reset(EnvSet block, const double*, Pcg64*, Outputs outputs) override {
    block.for_each([&](std::size_t env) {
      simulate(env, [&](Simulation& scene) {
        draw_start(env, scene);
        if (const int frames = rules_.task->settling_frames()) {
          scene.step_for(/*needs=*/0, frames - 1);
          scene.set_time(0);
          scene.pose();
        }
        rules_.observe(scene, observations_.of(env));
      });
      report(env, kFirst, outputs);
    });
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    Subset(block, arrays.phases, kRunning).envs().for_each([&](std::size_t env) {
      Play play{&steps_[env]};
      control(env, arrays);
      simulate(env, [&](Simulation& scene) {
        scene.load(states_.of(env).begin());
        for (int repeat = 0; repeat < rules_.repeats && !play.is_last; ++repeat) {
          scene.step_for(rules_.task->needs, rules_.frames);
          rules_.count(scene, play);
        }
        rules_.observe(scene, observations_.of(env));
      });
      report_step(env, play, arrays);
    });
  }
};

}  // namespace

std::unique_ptr<Envs> make_reference_envs(const Setup& setup) {
  return std::make_unique<ReferenceEnvs>(setup);
}

}  // namespace envbatch::dm_control

namespace envbatch::ENVBATCH_ISA {

std::unique_ptr<Envs> make_dm_control(const Setup& setup) {
  const bool is_fast = setup.tables.count("rigid_model") > 0;
  return is_fast ? dm_control::make_fast_envs(setup) : dm_control::make_reference_envs(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
