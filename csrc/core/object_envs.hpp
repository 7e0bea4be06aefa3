// Runs an env whose step branches or is long: one object for each env, stepped one after another.
//
// One `Rules` object, made from the Setup, serves all the envs; see envs/toy_text/grid_walk.cpp.
//   State                                   what one env remembers
//   describe() -> Description
//   reset(state, options, generator)
//   step(state, action, generator) -> Transition
//                                           an action is a std::int32_t, or a const float*
//   seed(state, words, count)               optional, for a generator that the state holds
//   observe(state, row)
//   list(state, fields)                     names the members of State
//   fault(state) -> const char*             why a restored state is unsafe, or null
#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "core/aligned.hpp"
#include "core/envs.hpp"

namespace envbatch::ENVBATCH_ISA {

struct Transition {
  double reward;
  bool terminated;
};

// One env's place in the output columns.
struct Row {
  Outputs outputs;
  std::size_t env;

  template <class T> T* in(std::size_t column, std::size_t width = 1) const {
    return outputs.column<T>(column) + env * width;
  }

  // For a text_column of this size.
  void write_text(std::size_t column, std::size_t most_bytes, std::string_view text) const {
    if (text.size() > most_bytes) throw std::length_error("a text is longer than its column");
    char* const row = in<char>(column, most_bytes);
    std::fill(row + text.copy(row, most_bytes), row + most_bytes, 0);
  }
};

template <class Rules, class = void> constexpr bool kSeedsItself = false;
template <class Rules>
constexpr bool kSeedsItself<Rules, std::void_t<decltype(&Rules::seed)>> = true;

template <class Rules> class ObjectEnvs final : public Envs {
  static constexpr bool kIsContinuous =
      std::is_invocable_v<decltype(&Rules::step), const Rules&, typename Rules::State&,
                          const float*, Pcg64&>;

 public:
  explicit ObjectEnvs(const Setup& setup)
      : rules_(setup), action_width_(rules_.describe().action.width), states_(setup.size) {}

  Description describe() const override { return rules_.describe(); }

  void seed(std::size_t env, const std::uint32_t* words, std::size_t count,
            Pcg64& generator) override {
    Envs::seed(env, words, count, generator);
    if constexpr (kSeedsItself<Rules>) rules_.seed(states_[env], words, count);
  }

  void reset(EnvSet block, const double* options, Pcg64* generators, Outputs outputs) override {
    block.for_each([&](std::size_t env) {
      rules_.reset(states_[env], options, generators[env]);
      rules_.observe(states_[env], {outputs, env});
    });
  }

  void step(EnvSet block, const StepArrays& shared_arrays) override {
    const StepArrays arrays = shared_arrays;
    const Subset running(block, arrays.phases, kRunning);
    running.envs().for_each([&, states = states_.data()](std::size_t env) {
      const Transition transition =
          rules_.step(states[env], action_of(env, arrays.actions), arrays.generators[env]);
      rules_.observe(states[env], {arrays.outputs, env});
      arrays.rewards[env] = transition.reward;
      arrays.terminated[env] = transition.terminated;
    });
  }

  void observe(EnvSet block, Outputs outputs) override {
    block.for_each([&](std::size_t env) { rules_.observe(states_[env], {outputs, env}); });
  }

  std::vector<Field> fields() override {
    std::vector<Field> fields;
    Rules::list(states_[0], {fields, sizeof(states_[0])});
    return fields;
  }

  const char* fault(std::size_t env) const override { return rules_.fault(states_[env]); }

 private:
  auto action_of(std::size_t env, Actions actions) const {
    if constexpr (kIsContinuous) {
      return actions.continuous + env * action_width_;
    } else {
      return actions.discrete[env];
    }
  }

  const Rules rules_;
  const std::size_t action_width_;
  AlignedVector<typename Rules::State> states_;
};

template <class Rules> std::unique_ptr<Envs> make_object_envs(const Setup& setup) {
  return std::make_unique<ObjectEnvs<Rules>>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
