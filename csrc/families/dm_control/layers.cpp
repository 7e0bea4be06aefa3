#include "families/dm_control/layers.hpp"

#include "families/dm_control/fast_play.hpp"
#include "sim/mujoco/lent_model.hpp"

namespace envbatch::dm_control {
namespace {

class TaskLayer : public single::Layer {
 public:
  TaskLayer(std::shared_ptr<single::Chain> chain, const Setup& setup,
            single::Reward::Kind reward_kind)
      : Layer(std::move(chain), {}),
        library_(setup),
        rules_(setup),
        scene_(setup, 0, library_),
        its_(*reinterpret_cast<Shared*>(setup.borrowed.at("shared").at(0).address)),
        callbacks_(setup.borrowed.at("callbacks")),
        reward_kind_(reward_kind),
        observation_(rules_.observation_size) {
    if (chain_->actions.is_discrete() || chain_->actions.width != scene_.ctrl.size()) {
      throw std::invalid_argument("its action space is not that of its model");
    }
    form_ = {type_of<double>(), {observation_.size()}};
    if (!Settings(setup).is_on("is_flat")) {
      form_.look = single::Form::kDict, form_.entries = rules_.entries;
    }
  }

  bool can_reset() const final { return false; }
  void reset() final { throw std::logic_error("only Python resets this env"); }

  bool can_step(const single::Action& action) const override {
    return action.values && !its_.has_ended && has_no_callbacks();
  }

  single::Outcome step(const single::Action& action, bool) final {
    Play play{};
    simulate([&] {
      play = take_step(action);
      rules_.observe(scene_, {observation_.data(), observation_.size()});
      finish_step();
    });
    its_.has_ended = play.is_last;
    chain_->info.begin(single::Info::kStep);
    chain_->info.values.assign(
        {/*discount=*/1, static_cast<double>(play.is_last ? kLast : kMiddle)});
    return {{play.reward, reward_kind_}, /*terminated=*/false, play.is_last};
  }

  void observe(void* out) final {
    rules_.lay_out({observation_.data(), observation_.size()}, [&](std::size_t entry) {
      double* row = static_cast<double*>(out);
      while (entry > 0) row += rules_.entries[--entry].row_bytes() / sizeof(double);
      return row;
    });
  }

  const void* shared_memory() const final { return scene_.qpos.begin(); }

 protected:
  struct Shared {
    double steps, has_ended;
    // Whether a script has ever had the data, and so may still hold it.
    double is_seen;
  };

  virtual Play take_step(const single::Action& action) = 0;
  // Comes once the task has read all that it needs.
  virtual void finish_step() {}

  // MuJoCo's Python callbacks need the GIL, and may be set at any time.
  bool has_no_callbacks() const {
    return std::none_of(callbacks_.begin(), callbacks_.end(),
                        [](Borrowed each) { return *reinterpret_cast<void**>(each.address); });
  }

  void control(const single::Action& action) {
    std::copy_n(action.values, scene_.ctrl.size(), scene_.ctrl.begin());
  }

  template <class Work> void simulate(const Work& work) {
    mujoco::MessageCatcher catcher(library_);
    scene_.report_to(catcher);
    const auto failure = [&](const std::exception& error) {
      return EngineError(EngineError::kFailed,
                         AboutEnvs::one(0, " of " + rules_.name + " failed: " + error.what()));
    };
    try {
      work();
    } catch (const mujoco::MujocoError& error) {
      scene_.clear();  // an error leaves MuJoCo's stack in use
      throw failure(error);
    } catch (const std::exception& error) {
      throw failure(error);
    }
  }

  const mujoco::Library library_;
  const Rules rules_;
  Simulation scene_;
  Shared& its_;

 private:
  const std::vector<Borrowed> callbacks_;
  const single::Reward::Kind reward_kind_;
  std::vector<double> observation_;
};

class ReferenceLayer final : public TaskLayer {
 public:
  using TaskLayer::TaskLayer;

  double nanoseconds() const override { return kFrameNanoseconds * rules_.frames * rules_.repeats; }

 private:
  Play take_step(const single::Action& action) override {
    Play play{&its_.steps};
    control(action);
    for (int repeat = 0; repeat < rules_.repeats && !play.is_last; ++repeat) {
      scene_.step_as_it_stands(rules_.frames);
      scene_.require_valid();
      rules_.count(scene_, play);
    }
    return play;
  }
};

// Its state is in its own MjData, and envs that have one model can step together, each in a lane.
class FastLayer final : public TaskLayer, public single::Teammate {
 public:
  FastLayer(std::shared_ptr<single::Chain> chain, const Setup& setup,
            single::Reward::Kind reward_kind)
      : TaskLayer(std::move(chain), setup, reward_kind),
        play_(setup, rules_),
        // The first of a team plays for all, so they must have the same rules too.
        shared_(mujoco::shared_physics(setup, setup.tables.at("fingerprint"))),
        lane_{scene_, mujoco::rigid_env(setup, 0), mujoco::rigid_constants(setup)},
        joint_pushes_(mujoco::Physics::array_of(setup, "qfrc_applied", 0)),
        body_pushes_(mujoco::Physics::array_of(setup, "xfrc_applied", 0)),
        structure_(setup) {}

  bool can_step(const single::Action& action) const override {
    return has_advanced_ || (TaskLayer::can_step(action) && is_as_described());
  }
  double nanoseconds() const override {
    return shared_->frame_nanoseconds() * rules_.frames * rules_.repeats;
  }
  std::size_t lanes() const override { return shared_->lanes; }

  single::Teammate* begin_step(const single::Action& action) override {
    control(action);
    const bool is_pushed = !mujoco::is_zero(joint_pushes_) || !mujoco::is_zero(body_pushes_);
    lane_.env.qfrc_applied = is_pushed ? joint_pushes_.begin() : nullptr;
    lane_.play = {&its_.steps};
    return this;
  }

  const void* team() const override { return shared_.get(); }

  void advance(single::Teammate* const* team, std::size_t count) override {
    const auto member = [&](std::size_t lane) { return static_cast<FastLayer*>(team[lane]); };
    Lane* lanes[rigid::kMostLanes];
    for (std::size_t lane = 0; lane < count; ++lane) lanes[lane] = &member(lane)->lane_;
    if (!engine_) engine_ = shared_->new_engine();
    play_.play(*engine_, lanes, count, /*have_own_constants=*/true);
    for (std::size_t lane = 0; lane < count; ++lane) {
      member(lane)->has_advanced_ = member(lane)->is_incomplete_ = true;
    }
  }

  bool is_as_described() const { return structure_.is_as_described(); }

  void complete_for_python() {
    if (has_no_callbacks()) simulate([&] { complete(); });
  }

 private:
  Play take_step(const single::Action& action) override {
    if (!has_advanced_) {
      single::Teammate* const alone = begin_step(action);
      advance(&alone, 1);
    }
    has_advanced_ = false;
    FastPlay::require_valid(lane_);
    return lane_.play;
  }

  void finish_step() override {
    if (its_.is_seen) complete();
  }

  // This changes nothing that the next step reads.
  void complete() {
    if (std::exchange(is_incomplete_, false)) scene_.begin_frame();
  }

  const FastPlay play_;
  const std::shared_ptr<const mujoco::FastPhysics> shared_;
  std::unique_ptr<rigid::Engine> engine_;  // only in the first of a team
  Lane lane_;
  const Numbers joint_pushes_, body_pushes_;
  const mujoco::Structure structure_;
  bool has_advanced_ = false, is_incomplete_ = false;
};

}  // namespace

std::shared_ptr<single::Layer> make_layer(std::shared_ptr<single::Chain> chain, const Setup& setup,
                                          single::Reward::Kind reward_kind) {
  if (setup.tables.count("rigid_model")) {
    return std::make_shared<FastLayer>(std::move(chain), setup, reward_kind);
  }
  return std::make_shared<ReferenceLayer>(std::move(chain), setup, reward_kind);
}

void complete_data(single::Layer& fast_layer) {
  dynamic_cast<FastLayer&>(fast_layer).complete_for_python();
}

bool is_as_described(const single::Layer& fast_layer) {
  return dynamic_cast<const FastLayer&>(fast_layer).is_as_described();
}

}  // namespace envbatch::dm_control
