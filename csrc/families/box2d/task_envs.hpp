// A batch of one task, each env in a world of its own.
//
// An env's fields hold no bodies. They hold the generator as it was when the episode began, from
// which the scene can be built again, and an image of the world to lay over that.
#pragma once

#include <cstring>
#include <mutex>
#include <utility>

#include "core/aligned.hpp"
#include "families/box2d/task.hpp"
#include "sim/box2d/image.hpp"

namespace envbatch::box2d {

// What an episode's scene follows from.
struct Origin {
  Pcg64 generator;
  std::uint8_t variant = false;

  void list(FieldList fields) {
    fields.add("origin_state", generator.state);
    fields.add("origin_increment", generator.increment);
    fields.add("origin_has_spare", generator.has_spare);
    fields.add("origin_spare", generator.spare);
    fields.add("origin_variant", variant);
  }
  bool operator==(const Origin& other) const {
    return std::memcmp(&generator, &other.generator, sizeof generator) == 0 &&
           variant == other.variant;
  }
};

template <class Task> class TaskEnvs final : public Envs {
 public:
  explicit TaskEnvs(const Setup& setup)
      : task_(setup),
        description_(task_.describe()),
        name_(setup.blobs.at("id")),
        members_(setup.size) {}

  Description describe() const override { return description_; }

  void reset(EnvSet block, const double* options, Pcg64* generators, Outputs outputs) override {
    block.for_each([&](std::size_t index) {
      Member& member = members_[index];
      play(index, outputs, [&] {
        member.origin = {generators[index], task_.variant(member.env.state, options)};
        member.built_from = member.origin;
        task_.clear(member.env);
        task_.build(member.env, member.origin.variant, generators[index]);
        task_.step(member.env, {}, generators[index]);
        return Result{};
      });
      if (member.env.printed.empty()) return;
      const std::lock_guard lock(printing_);
      printed_.push_back(AboutEnvs::one(index, std::exchange(member.env.printed, {})));
    });
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    Subset(block, arrays.phases, kRunning).envs().for_each([&](std::size_t index) {
      const Result result = play(index, arrays.outputs, [&] {
        Env<Task>& env = members_[index].env;
        if (!env.world) throw std::invalid_argument("it has no world");
        return task_.step(env, action_of(index, arrays.actions), arrays.generators[index]);
      });
      arrays.rewards[index] = result.reward.value;
      arrays.terminated[index] = result.terminated;
    });
  }

  void observe(EnvSet block, Outputs outputs) override {
    block.for_each([&](std::size_t index) { report(index, {}, outputs); });
  }

  std::vector<Field> fields() override {
    std::vector<Field> fields;
    FieldList list(fields, sizeof(Member));
    Member& first = members_[0];
    Task::list(first.env.state, list);
    first.origin.list(list);
    first.image.list(list);
    list.add("observation", first.observation);
    return fields;
  }

  void settle(std::size_t index) override {
    Member& member = members_[index];
    if (std::exchange(member.has_moved, false)) take_image(member.env.world, member.image);
  }

  const char* fault(std::size_t index) const override {
    const Member& member = members_[index];
    if (const char* fault = task_.fault(member.env.state, nullptr)) return fault;
    if (member.image.integers.empty()) return nullptr;
    if (is_as_written(member)) return task_.fault(member.env.state, &member.env.scene);
    if (member.origin.generator.increment[0] % 2 == 0) return "the generator's increment is even";
    try {
      const Env<Task> trial = rebuilt(member);
      return task_.fault(member.env.state, &trial.scene);
    } catch (const std::exception& error) {
      return (last_fault_ = error.what()).c_str();
    }
  }

  void refresh(std::size_t index) override {
    Member& member = members_[index];
    if (is_as_written(member)) return;
    // Should memory run out below, the env is left with no world, and not with the wrong one.
    member.env.world = {};
    if (member.image.integers.empty()) return;
    Env<Task> fresh = rebuilt(member);
    member.env.scene = std::move(fresh.scene), member.env.world = std::move(fresh.world);
    member.built_from = member.origin;
  }

  // These are lines to print.
  std::vector<AboutEnvs> take_warnings() override {
    const std::lock_guard lock(printing_);
    return std::exchange(printed_, {});
  }

 private:
  struct alignas(64) Member {
    Env<Task> env;
    typename Task::Observation observation{};
    // The first is a field, and the second says which scene the world has.
    Origin origin, built_from;
    // It is empty while the env has no world, and out of date once that has moved.
    Image image;
    bool has_moved = false;
  };

  Action action_of(std::size_t index, Actions actions) const {
    Action action{true};
    const ActionSpace space = description_.action;
    if (space.is_discrete()) {
      action.choice = actions.discrete[index];
    } else {
      std::copy_n(actions.continuous + index * space.width, space.width, action.values.begin());
    }
    return action;
  }

  template <class Move> Result play(std::size_t index, Outputs outputs, const Move& move) {
    Member& member = members_[index];
    member.has_moved = true;
    try {
      const Result result = move();
      task_.observe(member.env, member.observation);
      report(index, result, outputs);
      return result;
    } catch (const std::exception& error) {
      member.env.world = {};
      throw EngineError(EngineError::kFailed,
                        AboutEnvs::one(index, " of " + name_ + " failed: " + error.what()));
    }
  }

  void report(std::size_t index, const Result& result, Outputs outputs) const {
    outputs.column<typename Task::Observation>(0)[index] = members_[index].observation;
    if (description_.infos.empty()) return;
    outputs.column<bool>(1)[index] = result.note.value_or(false);
    outputs.column<bool>(2)[index] = result.note.has_value();
  }

  // Whether the world is still the one that the fields describe, as after most writes.
  static bool is_as_written(const Member& member) {
    if (!(member.origin == member.built_from)) return false;
    Image present;
    take_image(member.env.world, present);
    return present == member.image;
  }

  Env<Task> rebuilt(const Member& member) const {
    Env<Task> env{member.env.state, {}, {}, {}};
    Pcg64 generator = member.origin.generator;
    task_.clear(env);
    task_.build(env, member.origin.variant, generator);
    task_.extend(env, member.env.state);
    apply_image(member.image, env.world);
    return env;
  }

  const Task task_;
  const Description description_;
  const std::string name_;
  AlignedVector<Member> members_;
  mutable std::string last_fault_;
  std::mutex printing_;
  std::vector<AboutEnvs> printed_;
};

}  // namespace envbatch::box2d
