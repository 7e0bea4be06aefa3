// See layers.hpp.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "families/box2d/layers.hpp"

namespace envbatch::box2d {

template <class Task> class TaskLayer final : public WorldLayer {
 public:
  TaskLayer(std::shared_ptr<single::Chain> chain, const Setup& setup)
      : WorldLayer(std::move(chain), {}),
        task_(setup),
        description_(task_.describe()),
        name_(setup.blobs.at("id")) {
    form_ = {description_.observations[0].type, description_.observations[0].shape};
    const ActionSpace ours = description_.action, theirs = chain_->actions;
    if (ours.choices != theirs.choices || ours.width != theirs.width) {
      throw std::invalid_argument("its action space has been changed");
    }
    FieldList list(fields_, 0);
    Task::list(env_.state, list);
    list.add("observation", observation_);
  }

  const std::vector<Field>& fields() override {
    catch_up();
    return fields_;
  }

  void detach() override { env_.world = {}, is_unseen_ = false; }

  void attach(const Parts& parts) override {
    Task::adopt(env_.scene, parts);
    if (const char* fault = task_.fault(env_.state, &env_.scene)) {
      throw std::invalid_argument(fault);
    }
    env_.world = World::borrowed(parts.world);
    listener_ = parts.world->manager.listener;
  }

  // A script may give the world a listener or a filter of its own, which needs the GIL.
  bool can_step(const single::Action& action) const override {
    if (!env_.world) return false;
    const WorldData& world = env_.world.data();
    if (world.manager.listener != listener_ || world.manager.filter != library().usual_filter ||
        world.flags & WorldData::kLocked) {
      return false;
    }
    const ActionSpace space = description_.action;
    return space.is_discrete() ? action.choice >= 0 && action.choice < space.choices
                               : action.values != nullptr;
  }
  bool can_reset() const override { return false; }

  single::Outcome step(const single::Action& given, bool is_seen) override {
    Action action{true, static_cast<std::int32_t>(given.choice), {}, given.is_wide};
    if (given.values) std::copy_n(given.values, description_.action.width, action.values.begin());
    chain_->info.begin(single::Info::kNothing);
    try {
      auto draws = chain_->generator.draws();
      const Result result = task_.step(env_, action, draws);
      if (result.note) {
        chain_->info.source = single::Info::kStep;
        chain_->info.values.assign(1, *result.note);
      }
      is_unseen_ = true;
      if (is_seen) catch_up();
      return {result.reward, result.terminated};
    } catch (const FailedAssertion& error) {
      throw EngineError(EngineError::kFailed,
                        AboutEnvs::one(0, " of " + name_ + " failed: " + error.what()));
    }
  }

  void observe(void* out) override {
    catch_up();
    std::memcpy(out, observation_.data(), sizeof observation_);
  }

  double nanoseconds() const override { return description_.step_nanoseconds; }
  const void* shared_memory() const override { return env_.world ? &env_.world.data() : nullptr; }

 private:
  // A frame that a wrapper skips is never drawn.
  void catch_up() {
    if (std::exchange(is_unseen_, false)) task_.observe(env_, observation_);
  }

  const Task task_;
  const Description description_;
  const std::string name_;
  Env<Task> env_;
  typename Task::Observation observation_{};
  bool is_unseen_ = false;
  const void* listener_ = nullptr;
  std::vector<Field> fields_;
};

}  // namespace envbatch::box2d
