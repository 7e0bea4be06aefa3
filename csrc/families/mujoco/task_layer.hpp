// What a single env is under either physics.
#pragma once

#include <cstring>

#include "families/mujoco/layers.hpp"
#include "families/mujoco/task.hpp"
#include "sim/mujoco/rows.hpp"

namespace envbatch::mujoco {

class TaskLayer : public single::Layer {
 public:
  TaskLayer(std::shared_ptr<single::Chain> chain, const Setup& setup,
            single::Reward::Kind reward_kind)
      : Layer(std::move(chain), {type_of<double>(), columns_of(setup, "observations").at(0).shape}),
        library_(setup),
        task_(make_task(setup)),
        physics_(setup, 0, library_),
        frames_(static_cast<int>(setup.tables.at("frame_skip").at(0))),
        timestep_(Physics::array_of(setup, "timestep", 0)),
        callbacks_(setup.borrowed.at("callbacks")),
        name_(setup.blobs.at("id")),
        reward_kind_(reward_kind),
        infos_(columns_of(setup, "infos")),
        info_rows_(infos_.columns.size()),
        action_(physics_.ctrl.size()),
        observation_(form_.count()) {
    if (chain_->actions.is_discrete() || chain_->actions.width != action_.size()) {
      throw std::invalid_argument("its action space is not that of its model");
    }
  }

  // MuJoCo's Python callbacks need the GIL, and may be set at any time.
  bool can_reset() const override {
    return std::none_of(callbacks_.begin(), callbacks_.end(),
                        [](Borrowed each) { return *reinterpret_cast<void**>(each.address); });
  }
  bool can_step(const single::Action& action) const override {
    return action.values && can_reset();
  }

  single::Outcome step(const single::Action& given, bool) final {
    Outcome outcome{};
    simulate(single::Info::kStep, [&](Info& info) {
      const Vector before = take_step(given);
      outcome = task_->judge(physics_, before, action_of(given), info);
    });
    chain_->info.is_wide = given.is_wide;
    return {{outcome.reward, reward_kind_}, outcome.terminated};
  }

  void reset() override {
    simulate(single::Info::kReset, [&](Info& info) {
      info.clear();
      auto draws = chain_->generator.draws();
      physics_.clear();
      task_->start(physics_, {draws, library_});
      physics_.forward();
    });
  }

  void observe(void* out) override { std::memcpy(out, observation_.data(), form_.bytes()); }
  const void* shared_memory() const override { return physics_.qpos.begin(); }

 protected:
  // Gives the task's mark from before it.
  virtual Vector take_step(const single::Action& action) = 0;
  // Comes once the task has read all that it needs.
  virtual void finish_step() {}

  Action action_of(const single::Action& given) {
    if (given.is_wide) return {{}, {given.values, action_.size()}};
    std::copy_n(given.values, action_.size(), action_.begin());
    return {{action_.data(), action_.size()}};
  }

  void warn(const char* text) { chain_->warnings.push_back(name_ + ": " + text); }

  const Library library_;
  const std::unique_ptr<Task> task_;
  Physics physics_;
  const int frames_;

 private:
  template <class Work> void simulate(single::Info::Source source, const Work& work) {
    std::vector<double>& values = chain_->info.values;
    std::size_t count = 0;
    for (const Column& column : infos_.columns) count += column.row_bytes() / sizeof(double);
    values.resize(count);
    for (std::size_t key = 0, offset = 0; key < infos_.columns.size(); ++key) {
      info_rows_[key] = values.data() + offset;
      offset += infos_.columns[key].row_bytes() / sizeof(double);
    }
    chain_->info.begin(source);

    MessageCatcher catcher(library_);
    physics_.report_to(catcher);
    physics_.set_timestep(timestep_[0]);
    try {
      Info info(infos_, {info_rows_.data()}, 0);
      work(info);
      task_->locate(physics_, info);
      if (source == single::Info::kStep) info.require_complete();
      Observation observation({observation_.data(), observation_.size()});
      task_->observe(physics_, observation);
      observation.require_complete();
      if (source == single::Info::kStep) finish_step();
    } catch (const std::exception& error) {
      physics_.clear();  // an error leaves MuJoCo's stack in use
      throw EngineError(EngineError::kFailed,
                        AboutEnvs::one(0, " of " + name_ + " failed: " + error.what()));
    }
    if (*catcher.warning()) warn(catcher.warning());
  }

  const Numbers timestep_;
  const std::vector<Borrowed> callbacks_;
  const std::string name_;
  const single::Reward::Kind reward_kind_;
  const InfoColumns infos_;
  std::vector<void*> info_rows_;
  std::vector<float> action_;
  std::vector<double> observation_;
};

}  // namespace envbatch::mujoco
