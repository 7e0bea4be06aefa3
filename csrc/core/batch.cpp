#include "core/batch.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

namespace envbatch {
namespace {

constexpr std::size_t kFirstOutput = 3;

double* rewards_of(Results results) { return static_cast<double*>(results[0]); }
std::uint8_t* terminated_of(Results results) { return static_cast<std::uint8_t*>(results[1]); }
std::uint8_t* truncated_of(Results results) { return static_cast<std::uint8_t*>(results[2]); }
Outputs outputs_of(Results results) { return {results + kFirstOutput}; }

void clear_outcomes(EnvSet block, Results results) {
  block.for_each([rewards = rewards_of(results), terminated = terminated_of(results),
                  truncated = truncated_of(results)](std::size_t env) {
    rewards[env] = 0;
    terminated[env] = truncated[env] = false;
  });
}

}  // namespace

Batch::Batch(std::unique_ptr<Envs> envs, std::size_t size, EpisodeRules rules)
    : envs_(std::move(envs)),
      rules_(rules),
      description_(envs_->describe()),
      columns_{column<double>("reward"), column<bool>("terminated"), column<bool>("truncated")},
      generators_(size),
      elapsed_steps_(size),
      phases_(size, kUnstarted) {
  std::vector<Column> outputs = description_.observations;
  outputs.insert(outputs.end(), description_.infos.begin(), description_.infos.end());
  for (const Column& output : outputs) output_row_bytes_.push_back(output.row_bytes());

  columns_.insert(columns_.end(), outputs.begin(), outputs.end());
  if (rules_.autoreset == Autoreset::kSameStep) {
    columns_.insert(columns_.end(), outputs.begin(), outputs.end());
  }
  for (const ResetOption& option : description_.reset_options) {
    default_options_.push_back(option.default_value);
  }
}

std::size_t Batch::find_unready(EnvSet envs) const {
  const std::uint8_t allowed = rules_.autoreset == Autoreset::kNextStep ? kEnded : kRunning;
  std::uint8_t worst = kRunning;
  envs.for_each([&](std::size_t env) { worst = std::max(worst, phases_[env]); });
  if (worst <= allowed) return envs.size();

  std::size_t index = 0;
  while (phases_[envs[index]] <= allowed) ++index;
  return index;
}

void Batch::seed(std::size_t env, const std::uint32_t* words, std::size_t count) {
  envs_->seed(env, words, count, generators_[env]);
}

void Batch::reset(EnvSet block, const double* options, Results results) {
  begin_episodes(block, options, results);
  clear_outcomes(block, results);
}

void Batch::step(EnvSet block, Actions actions, Results results) {
  const auto advance = [&] {
    envs_->step(block, {actions, phases_.data(), generators_.data(), outputs_of(results),
                        rewards_of(results), terminated_of(results), elapsed_steps_.data(),
                        rules_.time_limit});
    description_.has_endings ? read_endings(block, results) : count_step(block, results);
  };

  switch (rules_.autoreset) {
    case Autoreset::kNextStep: {
      const Subset ended_last_step(block, phases_.data(), kEnded);
      advance();
      autoreset(ended_last_step.envs(), results);
      clear_outcomes(ended_last_step.envs(), results);
      break;
    }
    case Autoreset::kSameStep: {
      advance();
      const Subset ended(block, phases_.data(), kEnded);
      keep_final_outputs(ended.envs(), results);
      // Callers look for final outputs after every termination, even one that is only reported.
      if (description_.has_endings) {
        keep_final_outputs(Subset(block, terminated_of(results), true).envs(), results);
      }
      autoreset(ended.envs(), results);
      break;
    }
    case Autoreset::kDisabled: advance(); break;
  }
}

void Batch::observe(EnvSet block, Results results) { envs_->observe(block, outputs_of(results)); }

void Batch::require_reset(EnvSet envs) {
  envs.for_each([&](std::size_t env) { phases_[env] = kUnstarted; });
}

void Batch::count_step(EnvSet block, Results results) {
  block.for_each([elapsed = elapsed_steps_.data(), phases = phases_.data(),
                  last = rules_.time_limit - 1, terminated = terminated_of(results),
                  truncated = truncated_of(results)](std::size_t env) {
    // A sign bit in place of a comparison, which baseline x86-64 cannot vectorise at 64 bits.
    const std::uint8_t out_of_time = static_cast<std::uint64_t>(last - ++elapsed[env]) >> 63;
    truncated[env] = out_of_time;
    phases[env] = (terminated[env] | out_of_time) & kEnded;
  });
}

void Batch::read_endings(EnvSet block, Results results) {
  Subset(block, phases_.data(), kRunning).envs().for_each([&](std::size_t env) {
    const std::uint8_t flags = terminated_of(results)[env];
    const bool truncated = ++elapsed_steps_[env] >= rules_.time_limit || flags & kTruncated;
    terminated_of(results)[env] = flags & kTerminated;
    truncated_of(results)[env] = truncated;
    phases_[env] = truncated || flags == kTerminated ? kEnded : kRunning;
  });
}

void Batch::autoreset(EnvSet ended, Results results) {
  if (!description_.has_endings || description_.resets_in_blocks) {
    return begin_episodes(ended, default_options_.data(), results);
  }
  ended.for_each([&](std::size_t env) {
    if (!envs_->autoreset(env, generators_[env], outputs_of(results))) elapsed_steps_[env] = 0;
    phases_[env] = kRunning;
  });
}

void Batch::begin_episodes(EnvSet block, const double* options, Results results) {
  if (block.size() == 0) return;
  envs_->reset(block, options, generators_.data(), outputs_of(results));
  block.for_each([elapsed = elapsed_steps_.data(), phases = phases_.data()](std::size_t env) {
    elapsed[env] = 0;
    phases[env] = kRunning;
  });
}

void Batch::keep_final_outputs(EnvSet ended, Results results) const {
  const Outputs outputs = outputs_of(results);
  const std::size_t count = output_row_bytes_.size();
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t bytes = output_row_bytes_[index];
    ended.for_each([&](std::size_t env) {
      std::memcpy(outputs.column<std::byte>(count + index) + env * bytes,
                  outputs.column<std::byte>(index) + env * bytes, bytes);
    });
  }
}

std::vector<Field> Batch::fields() {
  std::vector<Field> fields = envs_->fields();
  FieldList(fields, sizeof(phases_[0])).add("phase", phases_[0]);
  FieldList(fields, sizeof(elapsed_steps_[0])).add("elapsed_steps", elapsed_steps_[0]);
  FieldList generator(fields, sizeof(Pcg64));
  generator.add("random_state", generators_[0].state);
  generator.add("random_increment", generators_[0].increment);
  generator.add("random_has_spare", generators_[0].has_spare);
  generator.add("random_spare", generators_[0].spare);
  return fields;
}

const char* Batch::fault(std::size_t env) const {
  constexpr std::int64_t kMostSteps = std::numeric_limits<std::int64_t>::max() / 2;
  if (phases_[env] > kUnstarted) return "the episode phase is unknown";
  if (elapsed_steps_[env] < 0 || elapsed_steps_[env] > kMostSteps) {
    return "the step count is out of range";
  }
  // With an even increment the generator can stick at one value, and rejection sampling with it.
  if (generators_[env].increment[0] % 2 == 0) return "the generator's increment is even";
  return envs_->fault(env);
}

}  // namespace envbatch
