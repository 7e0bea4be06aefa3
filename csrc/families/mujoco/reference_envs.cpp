// A batch of tasks on the installed MuJoCo, which steps one env after another in an MjData.
#include "families/mujoco/task_envs.hpp"
#include "sim/mujoco/workspaces.hpp"

namespace envbatch::mujoco {
namespace {

class ReferenceEnvs final : public TaskEnvs {
 public:
  explicit ReferenceEnvs(const Setup& setup) : TaskEnvs(setup) {
    for (std::size_t index = 0; index < setup.borrowed.at("data").size(); ++index) {
      Workspace& workspace = workspaces_.add(setup, index, library_);
      workspace.constants = constants_.arrays_in(setup, index);
      workspace.positions = positions_.arrays_in(setup, index);
      workspace.poses = poses_.arrays_in(setup, index);
    }
  }

  Description describe() const override {
    return description(workspaces_.first().physics.ctrl.size(), kFrameNanoseconds);
  }

  void reset(EnvSet block, const double*, Pcg64* generators, Outputs outputs) override {
    block.for_each([&](std::size_t env) {
      flags_[env].has_warned = false;
      simulate(env, [&](Workspace& workspace) {
        workspace.physics.clear();
        task_->start(workspace.physics, {generators[env], library_});
        workspace.physics.forward();
        report_reset(env, workspace.physics, outputs);
      });
    });
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    Subset(block, arrays.phases, kRunning).envs().for_each([&](std::size_t env) {
      simulate(env, [&](Workspace& workspace) {
        Physics& physics = workspace.physics;
        physics.load(states_.of(env).begin());
        positions_.load(env, workspace.positions);
        if (flags_[env].needs_forward) physics.forward();
        const Vector before = task_->mark(physics);
        physics.advance(action_of(env, physics, arrays));
        if (readings_ & rigid::kBodyForces) physics.find_body_forces();
        report_step(env, physics, before, arrays);
      });
    });
  }

  // mj_step checks the state itself, but mj_forward does not.
  const char* fault(std::size_t env) const override {
    if (const char* common = TaskEnvs::fault(env)) return common;
    const bool is_unchecked = flags_[env].needs_forward && !is_finite(states_.of(env));
    return is_unchecked ? "the state is not finite" : nullptr;
  }

 private:
  struct Workspace {
    Workspace(const Setup& setup, std::size_t index, const Library& library)
        : physics(setup, index, library) {}

    Physics physics;
    std::vector<Numbers> constants, positions, poses;
  };

  template <class Work> void simulate(std::size_t env, const Work& work) {
    const auto workspace = workspaces_.take();
    MessageCatcher catcher(library_);
    workspace->physics.report_to(catcher);
    try {
      constants_.load(env, workspace->constants);
      work(*workspace);
      workspace->physics.save(states_.of(env).begin());
    } catch (const std::exception& error) {
      workspace->physics.clear();  // an error leaves MuJoCo's stack in use
      throw failure(env, error);
    }
    positions_.save(env, workspace->positions);
    poses_.save(env, workspace->poses);
    flags_[env].needs_forward = false;
    flags_[env].has_poses = true;
    if (*catcher.warning()) {
      warn(env, catcher.warning());
      workspace->physics.clear();  // or MuJoCo would not repeat the warning for another env
    }
  }

  Workspaces<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<Envs> make_reference_envs(const Setup& setup) {
  return std::make_unique<ReferenceEnvs>(setup);
}

}  // namespace envbatch::mujoco
