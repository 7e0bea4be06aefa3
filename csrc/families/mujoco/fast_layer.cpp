// A single env on our own engine. Its state is in its own MjData, and envs that have one model can
// step together, each in a lane.
#include "families/mujoco/task_layer.hpp"
#include "sim/mujoco/lent_model.hpp"

namespace envbatch::mujoco {
namespace {

class FastLayer final : public TaskLayer, public single::Teammate {
 public:
  FastLayer(std::shared_ptr<single::Chain> chain, const Setup& setup,
            single::Reward::Kind reward_kind)
      : TaskLayer(std::move(chain), setup, reward_kind),
        readings_(task_->readings()),
        shared_(shared_physics(setup, {1.0 * frames_, 1.0 * readings_})),
        env_(rigid_env(setup, 0)),
        constants_(rigid_constants(setup)),
        joint_pushes_(Physics::array_of(setup, "qfrc_applied", 0)),
        body_pushes_(Physics::array_of(setup, "xfrc_applied", 0)),
        seen_(Physics::array_of(setup, "seen", 0)),
        structure_(setup),
        own_{Physics::array_of(setup, "qacc_warmstart", 0)} {
    const Arrays& it = physics_;
    if (readings_ & rigid::kPlaces) own_.insert(own_.end(), {it.xpos, it.xipos, it.site_xpos});
    if (readings_ & rigid::kBodyMotion) own_.insert(own_.end(), {it.cinert, it.cvel});
    if (readings_ & rigid::kBodyForces) own_.push_back(it.cfrc_ext);
  }

  bool can_step(const single::Action& action) const override {
    return has_advanced_ || (TaskLayer::can_step(action) && is_as_described());
  }
  double nanoseconds() const override { return shared_->frame_nanoseconds() * frames_; }
  std::size_t lanes() const override { return shared_->lanes; }

  single::Teammate* begin_step(const single::Action& action) override {
    before_ = task_->mark(physics_);
    physics_.control(action_of(action));
    const bool is_pushed = !is_zero(joint_pushes_) || !is_zero(body_pushes_);
    env_.qfrc_applied = is_pushed ? joint_pushes_.begin() : nullptr;
    return this;
  }

  const void* team() const override { return shared_.get(); }

  void advance(single::Teammate* const* team, std::size_t count) override {
    rigid::Env envs[rigid::kMostLanes];
    rigid::Constants constants[rigid::kMostLanes];
    const auto member = [&](std::size_t lane) { return static_cast<FastLayer*>(team[lane]); };
    for (std::size_t lane = 0; lane < count; ++lane) {
      envs[lane] = member(lane)->env_, constants[lane] = member(lane)->constants_;
    }
    if (!engine_) engine_ = shared_->new_engine();
    engine_->set_constants(constants, count);
    engine_->step(envs, count, frames_, readings_);
    for (std::size_t lane = 0; lane < count; ++lane) {
      member(lane)->env_.trouble = envs[lane].trouble;
      member(lane)->has_advanced_ = member(lane)->is_incomplete_ = true;
    }
  }

  bool is_as_described() const { return !seen_[kModel] || structure_.is_as_described(); }

  void complete_for_python() {
    if (!can_reset()) return;
    MessageCatcher catcher(library_);
    physics_.report_to(catcher);
    complete();
  }

 private:
  enum Seen : std::size_t { kData, kModel };

  Vector take_step(const single::Action& action) override {
    if (!has_advanced_) {
      single::Teammate* const alone = begin_step(action);
      advance(&alone, 1);
    }
    has_advanced_ = false;
    if (const char* text = warning_of(env_.trouble)) warn(text);
    return before_;
  }

  void finish_step() override {
    if (seen_[kData]) complete();
  }

  void reset() override {
    has_advanced_ = is_incomplete_ = false;
    TaskLayer::reset();
  }

  // MuJoCo works out the rest of the data. What the next step reads is kept as the engine left it,
  // so that looking at an env never changes its course.
  void complete() {
    if (!std::exchange(is_incomplete_, false)) return;
    if (!is_finite(physics_.qpos) || !is_finite(physics_.qvel)) return;
    kept_.clear();
    for (const Numbers array : own_) kept_.insert(kept_.end(), array.begin(), array.end());
    physics_.forward();
    physics_.find_body_forces();
    const double* next = kept_.data();
    for (const Numbers array : own_) {
      std::copy_n(std::exchange(next, next + array.size()), array.size(), array.begin());
    }
  }

  const unsigned readings_;
  const std::shared_ptr<const FastPhysics> shared_;
  std::unique_ptr<rigid::Engine> engine_;  // only in the first of a team
  rigid::Env env_;
  const rigid::Constants constants_;
  const Numbers joint_pushes_, body_pushes_;
  // Whether a script has ever had the data or the model, and so may still hold it.
  const Numbers seen_;
  const Structure structure_;
  std::vector<Numbers> own_;
  std::vector<double> kept_;
  Vector before_{};
  bool has_advanced_ = false, is_incomplete_ = false;
};

}  // namespace

std::shared_ptr<single::Layer> make_fast_layer(std::shared_ptr<single::Chain> chain,
                                               const Setup& setup,
                                               single::Reward::Kind reward_kind) {
  return std::make_shared<FastLayer>(std::move(chain), setup, reward_kind);
}

void complete_data(single::Layer& fast_layer) {
  dynamic_cast<FastLayer&>(fast_layer).complete_for_python();
}

bool is_as_described(const single::Layer& fast_layer) {
  return dynamic_cast<const FastLayer&>(fast_layer).is_as_described();
}

}  // namespace envbatch::mujoco
