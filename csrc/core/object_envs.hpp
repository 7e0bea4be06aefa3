// Runs an env whose step branches or is long: one object for each env, stepped one after another.
//
// One `Rules` object, made from the Setup, serves all the envs; see envs/toy_text/grid_walk.cpp.
//   State                                   what one env remembers
//   describe() -> Description
//   reset(state, options, generator)
//   step(state, action, generator) -> Transition
//   observe(state, row)
//   list(state, fields)                     names the members of State
//   fault(state) -> const char*             why a restored state is unsafe, or null
#pragma once

#include <memory>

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
};

template <class Rules> class ObjectEnvs final : public Envs {
 public:
  explicit ObjectEnvs(const Setup& setup) : rules_(setup), states_(setup.size) {}

  Description describe() const override { return rules_.describe(); }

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
          rules_.step(states[env], arrays.actions.discrete[env], arrays.generators[env]);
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
  const Rules rules_;
  AlignedVector<typename Rules::State> states_;
};

template <class Rules> std::unique_ptr<Envs> make_object_envs(const Setup& setup) {
  return std::make_unique<ObjectEnvs<Rules>>(setup);
}

}  // namespace envbatch::ENVBATCH_ISA
