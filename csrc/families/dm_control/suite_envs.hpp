// What a batch of tasks is under either physics. An env is a few rows of numbers, the same under
// both, and its episodes always start on the installed MuJoCo.
#pragma once

#include "families/dm_control/rules.hpp"
#include "sim/mujoco/rows.hpp"
#include "sim/mujoco/workspaces.hpp"

namespace envbatch::dm_control {

class SuiteEnvs : public Envs {
 public:
  void seed(std::size_t env, const std::uint32_t* words, std::size_t count,
            Pcg64& generator) final {
    Envs::seed(env, words, count, generator);
    randoms_[env].seed(words[0]);
  }

  void observe(EnvSet block, Outputs outputs) final {
    block.for_each([&](std::size_t env) { write_observation(env, outputs); });
  }

  std::vector<Field> fields() final {
    std::vector<Field> fields;
    for (mujoco::Rows* rows : {&states_, &layouts_, &observations_}) rows->list(fields);
    FieldList(fields, sizeof(double)).add("task_steps", steps_[0]);
    randoms_[0].list({fields, sizeof(RandomState)}, "legacy_random");
    return fields;
  }

  const char* fault(std::size_t env) const override {
    if (!(steps_[env] >= 0)) return "the step count is out of range";
    const bool is_sound = mujoco::is_finite(states_.of(env)) && mujoco::is_finite(layouts_.of(env));
    return is_sound ? nullptr : "the state is not finite";
  }

 protected:
  explicit SuiteEnvs(const Setup& setup)
      : library_(setup),
        rules_(setup),
        states_(mujoco::columns_of(setup, "state"), setup.size),
        layouts_(mujoco::columns_of(setup, "layout"), setup.size),
        observations_({column<double>("observation", {rules_.observation_size})}, setup.size),
        steps_(setup.size),
        joints_(joints_of(setup)),
        maths_(setup),
        is_drawn_(Settings(setup).is_on("is_drawn")),
        randoms_(setup.size) {
    for (std::size_t index = 0; index < setup.borrowed.at("data").size(); ++index) {
      simulations_.add(setup, index, library_).layout = layouts_.arrays_in(setup, index);
    }
    for (std::size_t env = 0; env < setup.size; ++env)
      layouts_.save(env, simulations_.first().layout);
  }

  struct Workspace {
    Workspace(const Setup& setup, std::size_t index, const mujoco::Library& library)
        : scene(setup, index, library) {}

    Simulation scene;
    std::vector<Numbers> layout;
  };

  Description description(double frame_nanoseconds, std::size_t lanes) const {
    std::vector<Column> observations = rules_.entries;
    // Python draws the picture from this.
    if (is_drawn_) observations.push_back(column<double>("pose", {qpos_.size + layouts_.width()}));
    return {ActionSpace::float64(ctrl_.size),
            observations,
            {column<std::uint8_t>("step_type")},
            /*reset_options=*/{},
            frame_nanoseconds * rules_.frames * rules_.repeats / lanes,
            /*has_endings=*/true,
            /*views=*/{},
            lanes,
            /*resets_in_blocks=*/true};
  }

  // Runs `work` on a thread's model and data, and then keeps the state that it has left there.
  template <class Work> void simulate(std::size_t env, const Work& work) {
    const auto workspace = simulations_.take();
    mujoco::MessageCatcher catcher(library_);
    Simulation& scene = workspace->scene;
    scene.report_to(catcher);
    try {
      layouts_.load(env, workspace->layout);
      work(scene);
      scene.require_valid();
      scene.save(states_.of(env).begin());
      layouts_.save(env, workspace->layout);
    } catch (const std::exception& error) {
      scene.clear();  // an error leaves MuJoCo's stack in use
      throw failure(env, error);
    }
  }

  // Up to and with the first frame of any settling, in which the reference uses the forces of the
  // model's own pose.
  void draw_start(std::size_t env, Simulation& scene) {
    scene.clear();
    scene.pose();
    Start start{scene, randoms_[env], joints_, maths_};
    rules_.task->begin(start);
    rules_.task->settling_frames() > 0 ? scene.finish_frame() : scene.pose();
    steps_[env] = 0;
  }

  // These two come once the env's rows are up to date.
  void report(std::size_t env, StepType type, Outputs outputs) {
    write_observation(env, outputs);
    outputs.column<std::uint8_t>(rules_.entries.size() + is_drawn_)[env] = type;
  }
  void report_step(std::size_t env, const Play& play, const StepArrays& arrays) {
    report(env, play.is_last ? kLast : kMiddle, arrays.outputs);
    arrays.rewards[env] = play.reward;
    arrays.terminated[env] = play.is_last ? kTruncated : 0;
  }

  void control(std::size_t env, const StepArrays& arrays) {
    std::copy_n(arrays.actions.wide + env * ctrl_.size, ctrl_.size,
                ctrl_.in(states_.of(env)).begin());
  }

  EngineError failure(std::size_t env, const std::exception& error) const {
    return EngineError(EngineError::kFailed,
                       AboutEnvs::one(env, " of " + rules_.name + " failed: " + error.what()));
  }

  const mujoco::Library library_;
  const Rules rules_;
  // A layout is the arrays of the model that a start changes, such as a target's place.
  mutable mujoco::Rows states_, layouts_;
  mujoco::Rows observations_;
  const mujoco::Rows::Part qpos_ = states_.part("qpos"), ctrl_ = states_.part("ctrl");
  AlignedVector<double> steps_;

 private:
  void write_observation(std::size_t env, Outputs outputs) {
    const auto row_in = [&](std::size_t column, std::size_t width) {
      return outputs.column<double>(column) + env * width;
    };
    rules_.lay_out(observations_.of(env), [&](std::size_t entry) {
      return row_in(entry, rules_.entries[entry].row_bytes() / sizeof(double));
    });
    if (!is_drawn_) return;
    const Numbers qpos = qpos_.in(states_.of(env)), layout = layouts_.of(env);
    double* const pose = row_in(rules_.entries.size(), qpos.size() + layout.size());
    std::copy(layout.begin(), layout.end(), std::copy(qpos.begin(), qpos.end(), pose));
  }

  const std::vector<Joint> joints_;
  const NumpyMaths maths_;
  const bool is_drawn_;
  std::vector<RandomState> randoms_;
  mujoco::Workspaces<Workspace> simulations_;
};

std::unique_ptr<Envs> make_reference_envs(const Setup& setup);
std::unique_ptr<Envs> make_fast_envs(const Setup& setup);

}  // namespace envbatch::dm_control
