// Episode logic, for every kind of env: seeding, time limits and the three autoreset modes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/aligned.hpp"
#include "core/envs.hpp"

namespace envbatch {

enum class Autoreset { kNextStep, kSameStep, kDisabled };

struct EpisodeRules {
  Autoreset autoreset;
  std::int64_t time_limit;
};

// One array for each of Batch::columns(), indexed by env id.
using Results = void* const*;

// Threads may work on disjoint sets of envs at once. Pool checks that the calls make sense.
class Batch {
 public:
  Batch(std::unique_ptr<Envs> envs, std::size_t size, EpisodeRules rules);

  std::size_t size() const { return phases_.size(); }
  const Description& description() const { return description_; }
  bool autoresets() const { return rules_.autoreset != Autoreset::kDisabled; }

  // Reward, terminated, truncated, the observations, the infos and, in same-step mode, the final
  // observations and infos. Rows of the last two are written only where an episode ended.
  const std::vector<Column>& columns() const { return columns_; }

  Phase phase(std::size_t env) const { return static_cast<Phase>(phases_[env]); }
  // The position in `envs` of the first that must be reset before it steps, or `envs.size()`.
  std::size_t find_unready(EnvSet envs) const;

  void seed(std::size_t env, const std::uint32_t* words, std::size_t count);
  void reset(EnvSet block, const double* options, Results results);
  void step(EnvSet block, Actions actions, Results results);
  void observe(EnvSet block, Results results);
  // For envs that an error left halfway through a step.
  void require_reset(EnvSet envs);

  std::vector<Field> fields();
  void unshare() { envs_->unshare(); }
  const char* fault(std::size_t env) const;
  void settle(std::size_t env) { envs_->settle(env); }
  void refresh(std::size_t env) { envs_->refresh(env); }
  std::vector<AboutEnvs> take_warnings() { return envs_->take_warnings(); }
  void view(std::size_t index, std::size_t env, void* row) { envs_->view(index, env, row); }

 private:
  void count_step(EnvSet block, Results results);
  void read_endings(EnvSet block, Results results);
  void autoreset(EnvSet ended, Results results);
  void begin_episodes(EnvSet block, const double* options, Results results);
  void keep_final_outputs(EnvSet ended, Results results) const;

  std::unique_ptr<Envs> envs_;
  EpisodeRules rules_;
  Description description_;
  std::vector<Column> columns_;
  std::vector<std::size_t> output_row_bytes_;
  std::vector<double> default_options_;

  AlignedVector<Pcg64> generators_;
  AlignedVector<std::int64_t> elapsed_steps_;
  AlignedVector<std::uint8_t> phases_;
};

}  // namespace envbatch
