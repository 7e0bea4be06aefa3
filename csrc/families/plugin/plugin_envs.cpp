// A plugin's envs for the batch, which hands them to it in ranges.
#include <algorithm>
#include <cstring>
#include <memory>

#include "core/aligned.hpp"
#include "core/envs.hpp"
#include "families/plugin/plugin.hpp"

namespace envbatch {
namespace {

static_assert(sizeof(envbatch_random) == sizeof(Pcg64) &&
              offsetof(envbatch_random, spare) == offsetof(Pcg64, spare));

template <class Work> void for_each_range(EnvSet envs, const Work& work) {
  if (envs.size() > 0 && envs.is_range()) return work(envs[0], envs[0] + envs.size());
  for (std::size_t first = 0, next = 1; first < envs.size(); first = next++) {
    while (next < envs.size() && envs[next] == envs[next - 1] + 1) ++next;
    work(envs[first], envs[next - 1] + 1);
  }
}

class PluginEnvs final : public Envs {
 public:
  explicit PluginEnvs(const Setup& setup)
      : plugin_(checked_plugin(setup.borrowed.at("plugin").at(0).address)),
        parameters_(setup.tables.at("parameters")),
        description_(describe_plugin(plugin_, parameters_)),
        states_(description_.state_bytes * setup.size) {
    for (const envbatch_entry& entry : entries_of(description_))
      observations_.push_back(column_of(entry));
  }

  Description describe() const override {
    const envbatch_space& action = description_.action;
    std::vector<Column> infos;
    for (auto* name = plugin_.info_names; name && *name; ++name)
      infos.push_back(column<double>(*name));
    return {action.choices > 0 ? ActionSpace::discrete(action.choices)
                               : ActionSpace::continuous(action.shape[0]),
            observations_, infos,
            /*reset_options=*/{}, description_.step_nanoseconds};
  }

  void reset(EnvSet block, const double*, Pcg64* generators, Outputs outputs) override {
    const envbatch_batch batch = batch_of(generators, outputs);
    for_each_range(block, [&](std::size_t begin, std::size_t end) {
      call(plugin_.reset, batch, begin, end);
      call(plugin_.observe, batch, begin, end);
    });
  }

  void step(EnvSet block, const StepArrays& arrays) override {
    const envbatch_batch seen = batch_of(arrays.generators, arrays.outputs);
    envbatch_batch stepped = seen;
    stepped.actions = arrays.actions.discrete;
    if (description_.action.choices <= 0) stepped.actions = arrays.actions.continuous;
    stepped.rewards = arrays.rewards;
    stepped.terminated = reinterpret_cast<bool*>(arrays.terminated);
    const Subset running(block, arrays.phases, kRunning);
    for_each_range(running.envs(), [&](std::size_t begin, std::size_t end) {
      std::fill(arrays.rewards + begin, arrays.rewards + end, 0);
      std::fill(arrays.terminated + begin, arrays.terminated + end, 0);
      call(plugin_.step, stepped, begin, end);
      call(plugin_.observe, seen, begin, end);
    });
  }

  void observe(EnvSet block, Outputs outputs) override {
    const envbatch_batch batch = batch_of(nullptr, outputs);
    for_each_range(block, [&](std::size_t begin, std::size_t end) {
      call(plugin_.observe, batch, begin, end);
    });
  }

  std::vector<Field> fields() override {
    const std::size_t bytes = description_.state_bytes;
    return {{column<std::uint8_t>("state", {bytes}), states_.data(), bytes}};
  }

  const char* fault(std::size_t env) const override {
    const std::byte* state = states_.data() + env * description_.state_bytes;
    const bool is_new = std::all_of(state, state + description_.state_bytes,
                                    [](std::byte each) { return each == std::byte{}; });
    return plugin_.check && !is_new ? plugin_.check(parameters_.data(), state) : nullptr;
  }

 private:
  envbatch_batch batch_of(Pcg64* generators, Outputs outputs) {
    return {parameters_.data(),
            states_.data(),
            reinterpret_cast<envbatch_random*>(generators),
            outputs.columns[0],
            reinterpret_cast<double* const*>(outputs.columns + observations_.size()),
            nullptr,
            nullptr,
            nullptr,
            outputs.columns};
  }

  void call(envbatch_function* function, const envbatch_batch& batch, std::size_t begin,
            std::size_t end) const {
    const char* problem = function(&batch, begin, end);
    if (!problem) return;
    throw EngineError(EngineError::kFailed,
                      {begin, end - begin, std::string(plugin_.name) + " failed in ",
                       std::string(": ") + problem});
  }

  const envbatch_plugin& plugin_;
  const std::vector<double> parameters_;
  const envbatch_description description_;
  AlignedVector<std::byte> states_;
  std::vector<Column> observations_;
};

}  // namespace

namespace ENVBATCH_ISA {

std::unique_ptr<Envs> make_plugin(const Setup& setup) {
  return std::make_unique<PluginEnvs>(setup);
}

}  // namespace ENVBATCH_ISA
}  // namespace envbatch
