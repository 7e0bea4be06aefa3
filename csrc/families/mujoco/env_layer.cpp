#include "families/mujoco/env_layer.hpp"

#include <cstring>

#include "families/mujoco/task.hpp"
#include "sim/mujoco/rows.hpp"

namespace envbatch::mujoco {
namespace {

class EnvLayer final : public single::Layer {
 public:
  EnvLayer(std::shared_ptr<single::Chain> chain, const Setup& setup,
           single::Reward::Kind reward_kind)
      : Layer(std::move(chain), {type_of<double>(), columns_of(setup, "observations").at(0).shape}),
        library_(setup),
        task_(make_task(setup)),
        physics_(setup, 0, library_),
        timestep_(Physics::array_of(setup, "timestep", 0)),
        callbacks_(setup.borrowed.at("callbacks")),
        name_(setup.blobs.at("id")),
        frames_(setup.tables.at("frame_skip").at(0)),
        reward_kind_(reward_kind),
        infos_(columns_of(setup, "infos")),
        info_rows_(infos_.size()),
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

  single::Outcome step(const single::Action& given, bool) override {
    std::copy_n(given.values, action_.size(), action_.begin());
    const Action action = given.is_wide ? Action{{}, {given.values, action_.size()}}
                                        : Action{{action_.data(), action_.size()}};
    Outcome outcome{};
    simulate(single::Info::kStep, [&](Info& info) {
      outcome = task_->step(physics_, action, info);
      // Whatever the task reads, a script may read the forces from the env's data.
      if (!physics_.has_body_forces()) physics_.find_body_forces();
    });
    chain_->info.is_wide = given.is_wide;
    return {{outcome.reward, reward_kind_}, outcome.terminated};
  }

  void reset() override {
    simulate(single::Info::kReset, [&](Info&) {
      auto draws = chain_->generator.draws();
      physics_.clear();
      task_->start(physics_, {draws, library_});
      physics_.forward();
    });
  }

  void observe(void* out) override { std::memcpy(out, observation_.data(), form_.bytes()); }
  double nanoseconds() const override { return kFrameNanoseconds * frames_; }
  const void* shared_memory() const override { return physics_.qpos.begin(); }

 private:
  template <class Work> void simulate(single::Info::Source source, const Work& work) {
    std::vector<double>& values = chain_->info.values;
    std::size_t count = 0;
    for (const Column& column : infos_) count += column.row_bytes() / sizeof(double);
    values.resize(count);
    for (std::size_t key = 0, offset = 0; key < infos_.size(); ++key) {
      info_rows_[key] = values.data() + offset;
      offset += infos_[key].row_bytes() / sizeof(double);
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
    } catch (const std::exception& error) {
      physics_.clear();  // an error leaves MuJoCo's stack in use
      throw EngineError(EngineError::kFailed,
                        AboutEnvs::one(0, " of " + name_ + " failed: " + error.what()));
    }
    if (*catcher.warning()) chain_->warnings.push_back(name_ + ": " + catcher.warning());
  }

  const Library library_;
  const std::unique_ptr<Task> task_;
  Physics physics_;
  const Numbers timestep_;
  const std::vector<Borrowed> callbacks_;
  const std::string name_;
  const double frames_;
  const single::Reward::Kind reward_kind_;
  const std::vector<Column> infos_;
  std::vector<void*> info_rows_;
  std::vector<float> action_;
  std::vector<double> observation_;
};

}  // namespace

std::shared_ptr<single::Layer> make_env_layer(std::shared_ptr<single::Chain> chain,
                                              const Setup& setup,
                                              single::Reward::Kind reward_kind) {
  return std::make_shared<EnvLayer>(std::move(chain), setup, reward_kind);
}

}  // namespace envbatch::mujoco
