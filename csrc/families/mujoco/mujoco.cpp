// MuJoCo tasks for the batch. An env is a few rows of numbers, and is stepped in whichever
// workspace is free, so the memory that MuJoCo works in stays in a thread's cache however many envs
// there are.
#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

#include "families/mujoco/task.hpp"
#include "sim/mujoco/rows.hpp"

namespace envbatch {
namespace mujoco {
namespace {

enum Output : std::size_t { kObservation, kWasReset, kFirstInfo };

struct alignas(kCacheLine) Workspace {
  Workspace(const Setup& setup, std::size_t index, const Library& library)
      : physics(setup, index, library) {}

  std::atomic<bool> is_taken{false};
  Physics physics;
  std::vector<Numbers> constants, positions, poses;
};

struct Flags {
  // Python sets this along with qpos and qvel, as the reference's set_state runs mj_forward.
  std::uint8_t needs_forward = false;
  bool has_poses = false;
  bool has_warned = false;  // in this episode
};

class MujocoEnvs final : public Envs {
 public:
  explicit MujocoEnvs(const Setup& setup)
      : library_(setup),
        task_(make_task(setup)),
        name_(setup.blobs.at("id")),
        frames_(setup.tables.at("frame_skip").at(0)),
        resets_have_info_(!Arguments(setup).is_v4()),
        infos_(columns_of(setup, "infos")),
        states_(columns_of(setup, "state"), setup.size),
        constants_(columns_of(setup, "constants"), 1),
        positions_(columns_of(setup, "positions"), setup.size),
        poses_(columns_of(setup, "poses"), setup.size),
        observations_(columns_of(setup, "observations"), setup.size),
        flags_(setup.size) {
    for (std::size_t index = 0; index < setup.borrowed.at("data").size(); ++index) {
      Workspace& workspace = workspaces_.emplace_back(setup, index, library_);
      workspace.constants = constants_.arrays_in(setup, index);
      workspace.positions = positions_.arrays_in(setup, index);
      workspace.poses = poses_.arrays_in(setup, index);
    }
    constants_.save(0, workspaces_.at(0).constants);
  }

  Description describe() const override {
    std::vector<Column> infos{column<bool>("was_reset")};
    infos.insert(infos.end(), infos_.begin(), infos_.end());
    return {ActionSpace::continuous(workspaces_[0].physics.ctrl.size()),
            {column<double>("observation", {observations_.width()})},
            infos,
            /*reset_options=*/{},
            kFrameNanoseconds * frames_,
            /*has_endings=*/false,
            {column<double>("poses", {poses_.width()}), column<bool>("has_poses")}};
  }

  void reset(EnvSet block, const double*, Pcg64* generators, Outputs outputs) override {
    block.for_each([&](std::size_t env) {
      flags_[env].has_warned = false;
      simulate(env, outputs, /*is_reset=*/true, [&](Workspace& workspace, Info&) {
        workspace.physics.clear();
        task_->start(workspace.physics, {generators[env], library_});
        workspace.physics.forward();
      });
    });
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    Subset(block, arrays.phases, kRunning).envs().for_each([&](std::size_t env) {
      simulate(env, arrays.outputs, /*is_reset=*/false, [&](Workspace& workspace, Info& info) {
        Physics& physics = workspace.physics;
        physics.load(states_.of(env).begin());
        positions_.load(env, workspace.positions);
        if (flags_[env].needs_forward) physics.forward();
        const std::size_t width = physics.ctrl.size();
        const Outcome outcome =
            task_->step(physics, {{arrays.actions.continuous + env * width, width}}, info);
        arrays.rewards[env] = outcome.reward;
        arrays.terminated[env] = outcome.terminated;
      });
    });
  }

  void observe(EnvSet block, Outputs outputs) override {
    block.for_each([&](std::size_t env) { write_observation(env, outputs); });
  }

  void view(std::size_t index, std::size_t env, void* row) override {
    if (index == 0) std::copy_n(poses_.of(env).begin(), poses_.width(), static_cast<double*>(row));
    if (index == 1) *static_cast<bool*>(row) = flags_[env].has_poses;
  }

  std::vector<Field> fields() override {
    std::vector<Field> fields;
    for (Rows* rows : {&states_, &constants_, &positions_, &observations_}) rows->list(fields);
    FieldList(fields, sizeof(Flags)).add("needs_forward", flags_[0].needs_forward);
    return fields;
  }

  void unshare() override { constants_.repeat(flags_.size()); }

  // mj_step checks the state itself, but mj_forward does not.
  const char* fault(std::size_t env) const override {
    if (!is_finite(constants_.of(env))) return "a constant of the model is not finite";
    const bool is_unchecked = flags_[env].needs_forward && !is_finite(states_.of(env));
    return is_unchecked ? "the state is not finite" : nullptr;
  }

  void refresh(std::size_t env) override { flags_[env].has_poses = false; }

  std::vector<AboutEnvs> take_warnings() override {
    const std::lock_guard lock(warnings_mutex_);
    return std::exchange(warnings_, {});
  }

 private:
  // There is a workspace for every thread that can be at work, so one is always free.
  Workspace& take_workspace() {
    thread_local std::size_t last = 0;
    for (;; ++last) {
      Workspace& workspace = workspaces_[last %= workspaces_.size()];
      if (!workspace.is_taken.exchange(true, std::memory_order_acquire)) return workspace;
    }
  }

  template <class Work>
  void simulate(std::size_t env, Outputs outputs, bool is_reset, const Work& work) {
    const auto release = [](Workspace* workspace) {
      workspace->is_taken.store(false, std::memory_order_release);
    };
    const std::unique_ptr<Workspace, decltype(release)> workspace(&take_workspace(), release);
    MessageCatcher catcher(library_);
    workspace->physics.report_to(catcher);
    try {
      Info info(infos_, {outputs.columns + kFirstInfo}, env);
      constants_.load(env, workspace->constants);
      work(*workspace, info);
      if (!is_reset || resets_have_info_) task_->locate(workspace->physics, info);
      if (!is_reset) info.require_complete();
      keep(env, *workspace);
    } catch (const std::exception& error) {
      workspace->physics.clear();  // an error leaves MuJoCo's stack in use
      throw EngineError(EngineError::kFailed, about(env, std::string(" failed: ") + error.what()));
    }
    write_observation(env, outputs);
    outputs.column<bool>(kWasReset)[env] = is_reset;
    if (*catcher.warning()) {
      warn(env, catcher.warning());
      workspace->physics.clear();  // or MuJoCo would not repeat the warning for another env
    }
  }

  void keep(std::size_t env, Workspace& workspace) {
    Observation observation(observations_.of(env));
    task_->observe(workspace.physics, observation);
    observation.require_complete();
    workspace.physics.save(states_.of(env).begin());
    positions_.save(env, workspace.positions);
    poses_.save(env, workspace.poses);
    flags_[env].needs_forward = false;
    flags_[env].has_poses = true;
  }

  void write_observation(std::size_t env, Outputs outputs) {
    const Numbers row = observations_.of(env);
    std::copy(row.begin(), row.end(), outputs.column<double>(kObservation) + env * row.size());
  }

  void warn(std::size_t env, const char* text) {
    if (std::exchange(flags_[env].has_warned, true)) return;
    const std::lock_guard lock(warnings_mutex_);
    warnings_.push_back(about(env, std::string(": ") + text));
  }

  AboutEnvs about(std::size_t env, const std::string& text) const {
    return AboutEnvs::one(env, " of " + name_ + text);
  }

  const Library library_;
  const std::unique_ptr<Task> task_;
  const std::string name_;
  const double frames_;
  const bool resets_have_info_;
  const std::vector<Column> infos_;
  std::deque<Workspace> workspaces_;

  // Positions are what a task reads before it steps, and poses what the renderer draws. Neither
  // follows from the state, as they are a frame older.
  mutable Rows states_, constants_;
  Rows positions_, poses_, observations_;
  std::vector<Flags> flags_;

  std::mutex warnings_mutex_;
  std::vector<AboutEnvs> warnings_;
};

}  // namespace

std::unique_ptr<Task> make_task(const Setup& setup) {
  for (const auto make : {make_runner, make_humanoid, make_pendulum, make_arm}) {
    if (auto task = make(setup.blobs.at("task"), Arguments(setup))) return task;
  }
  throw std::invalid_argument("there is no MuJoCo task named " + setup.blobs.at("task"));
}

}  // namespace mujoco

namespace ENVBATCH_ISA {

std::unique_ptr<Envs> make_mujoco(const Setup& setup) {
  return std::make_unique<mujoco::MujocoEnvs>(setup);
}

}  // namespace ENVBATCH_ISA
}  // namespace envbatch
