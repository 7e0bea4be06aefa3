// What a batch of MuJoCo tasks is under either physics. An env is a few rows of numbers, the same
// under both, so a snapshot of one opens in the other.
#pragma once

#include <mutex>
#include <utility>

#include "families/mujoco/task.hpp"
#include "sim/mujoco/rows.hpp"

namespace envbatch::mujoco {

class TaskEnvs : public Envs {
 public:
  void observe(EnvSet block, Outputs outputs) final {
    block.for_each([&](std::size_t env) { write_observation(env, outputs); });
  }

  void view(std::size_t index, std::size_t env, void* row) final {
    if (index == 0) std::copy_n(poses_.of(env).begin(), poses_.width(), static_cast<double*>(row));
    if (index == 1) *static_cast<bool*>(row) = flags_[env].has_poses;
  }

  std::vector<Field> fields() final {
    std::vector<Field> fields;
    for (Rows* rows : {&states_, &constants_, &positions_, &observations_}) rows->list(fields);
    FieldList(fields, sizeof(Flags)).add("needs_forward", flags_[0].needs_forward);
    return fields;
  }

  void unshare() final { constants_.repeat(flags_.size()); }

  const char* fault(std::size_t env) const override {
    return is_finite(constants_.of(env)) ? nullptr : "a constant of the model is not finite";
  }

  void refresh(std::size_t env) override { flags_[env].has_poses = false; }

  std::vector<AboutEnvs> take_warnings() final {
    const std::lock_guard lock(warnings_mutex_);
    return std::exchange(warnings_, {});
  }

 protected:
  enum Output : std::size_t { kObservation, kWasReset, kFirstInfo };

  struct Flags {
    // Python sets this along with qpos and qvel, as the reference's set_state runs mj_forward.
    std::uint8_t needs_forward = false;
    bool has_poses = false;
    bool has_warned = false;  // in this episode
    bool is_pushed = false;   // by a force of the user's; only fast physics keeps track
  };

  explicit TaskEnvs(const Setup& setup)
      : library_(setup),
        task_(make_task(setup)),
        readings_(task_->readings()),
        frames_(static_cast<int>(setup.tables.at("frame_skip").at(0))),
        states_(columns_of(setup, "state"), setup.size),
        constants_(columns_of(setup, "constants"), 1),
        positions_(columns_of(setup, "positions"), setup.size),
        poses_(columns_of(setup, "poses"), setup.size),
        observations_(columns_of(setup, "observations"), setup.size),
        flags_(setup.size),
        name_(setup.blobs.at("id")),
        resets_have_info_(!Arguments(setup).is_v4()),
        infos_(columns_of(setup, "infos")) {
    constants_.save(0, constants_.arrays_in(setup, 0));
  }

  Description description(std::size_t motors, double frame_nanoseconds) const {
    std::vector<Column> infos{column<bool>("was_reset")};
    infos.insert(infos.end(), infos_.columns.begin(), infos_.columns.end());
    return {ActionSpace::continuous(motors),
            {column<double>("observation", {observations_.width()})},
            infos,
            /*reset_options=*/{},
            frame_nanoseconds * frames_,
            /*has_endings=*/false,
            {column<double>("poses", {poses_.width()}), column<bool>("has_poses")}};
  }

  static Action action_of(std::size_t env, const Arrays& physics, const StepArrays& arrays) {
    const std::size_t width = physics.ctrl.size();
    return {{arrays.actions.continuous + env * width, width}};
  }

  void report_reset(std::size_t env, const Arrays& physics, Outputs outputs) {
    Info info(infos_, {outputs.columns + kFirstInfo}, env);
    info.clear();
    if (resets_have_info_) task_->locate(physics, info);
    keep_observation(env, physics, outputs, /*is_reset=*/true);
  }

  void report_step(std::size_t env, const Arrays& physics, Vector before,
                   const StepArrays& arrays) {
    Info info(infos_, {arrays.outputs.columns + kFirstInfo}, env);
    const Outcome outcome = task_->judge(physics, before, action_of(env, physics, arrays), info);
    arrays.rewards[env] = outcome.reward;
    arrays.terminated[env] = outcome.terminated;
    task_->locate(physics, info);
    info.require_complete();
    keep_observation(env, physics, arrays.outputs, /*is_reset=*/false);
  }

  void warn(std::size_t env, const char* text) {
    if (std::exchange(flags_[env].has_warned, true)) return;
    const std::lock_guard lock(warnings_mutex_);
    warnings_.push_back(about(env, std::string(": ") + text));
  }

  EngineError failure(std::size_t env, const std::exception& error) const {
    return EngineError(EngineError::kFailed, about(env, std::string(" failed: ") + error.what()));
  }

  const Library library_;
  const std::unique_ptr<Task> task_;
  const unsigned readings_;
  const int frames_;

  // Positions are what a task reads before it steps, and poses what the renderer draws. Neither
  // follows from the state, as they are a frame older.
  mutable Rows states_, constants_;
  Rows positions_, poses_, observations_;
  std::vector<Flags> flags_;

 private:
  void keep_observation(std::size_t env, const Arrays& physics, Outputs outputs, bool is_reset) {
    Observation observation(observations_.of(env));
    task_->observe(physics, observation);
    observation.require_complete();
    write_observation(env, outputs);
    outputs.column<bool>(kWasReset)[env] = is_reset;
  }

  void write_observation(std::size_t env, Outputs outputs) {
    const Numbers row = observations_.of(env);
    std::copy(row.begin(), row.end(), outputs.column<double>(kObservation) + env * row.size());
  }

  AboutEnvs about(std::size_t env, const std::string& text) const {
    return AboutEnvs::one(env, " of " + name_ + text);
  }

  const std::string name_;
  const bool resets_have_info_;
  const InfoColumns infos_;
  std::mutex warnings_mutex_;
  std::vector<AboutEnvs> warnings_;
};

std::unique_ptr<Envs> make_reference_envs(const Setup& setup);
std::unique_ptr<Envs> make_fast_envs(const Setup& setup);

}  // namespace envbatch::mujoco
