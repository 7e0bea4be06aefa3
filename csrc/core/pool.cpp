#include "core/pool.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <utility>

namespace envbatch {
namespace {

constexpr double kSeedNanoseconds = 50;
constexpr double kActionNanoseconds = 0.3;

EngineError never_reset(std::size_t env) {
  return EngineError(EngineError::kNeverReset, AboutEnvs::one(env));
}

}  // namespace

Pool::Pool(std::unique_ptr<Envs> envs, std::size_t size, EpisodeRules rules, std::size_t threads)
    : batch_(std::move(envs), size, rules),
      actions_(batch_.description().action, size),
      threads_(threads),
      scheduler_(threads) {}

void Pool::seed(const Seeds& seeds) {
  discard_in_flight();
  if (!seeds.words) return;
  scheduler_.run(batch_.size(), kSeedNanoseconds, [&](std::size_t begin, std::size_t end) {
    for (std::size_t env = begin; env < end; ++env) {
      if (seeds.given[env]) batch_.seed(env, seeds.words + env * seeds.width, seeds.width);
    }
  });
}

void Pool::reset(const Seeds& seeds, const std::uint8_t* mask, const double* options,
                 Results results) {
  if (mask) {
    finish_in_flight();
    for (std::size_t env = 0; env < batch_.size(); ++env) {
      if (batch_.phase(env) == kUnstarted && !mask[env]) throw never_reset(env);
    }
  }
  seed(seeds);
  in_parallel([&](EnvSet block) {
    if (!mask) return batch_.reset(block, options, results);
    batch_.observe(block, results);
    batch_.reset(Subset(block, mask, true).envs(), options, results);
  });
}

void Pool::step(const void* actions, Results results) {
  require_received(all());
  if (!all_ready_) {
    require_ready(all());
    all_ready_ = batch_.autoresets();
  }
  require_valid(actions);
  // Each thread copies its own actions, so that the copy stays in its cache.
  in_parallel([this, actions, results](EnvSet block) {
    actions_.fill(block, actions, block[0]);
    batch_.step(block, actions_.actions(), results);
  });
}

void Pool::async_reset(const Seeds& seeds, const double* options) {
  std::vector<double>& kept_options = background().reset_options;
  seed(seeds);
  std::copy_n(options, kept_options.size(), kept_options.begin());
  post(all(), Task::kReset);
}

void Pool::send(EnvSet envs, const void* actions) {
  require_received(envs);
  require_ready(envs);
  actions_.fill(envs, actions, 0);
  post(envs, Task::kStep);
}

void Pool::recv(std::size_t count, EnvId* ids, Results results) {
  if (count == 0 || count > in_flight_) throw EngineError(EngineError::kNothingSent);
  background_->queue.collect(ids, count);
  in_flight_ -= count;
  // A full batch comes in env order, so that it lines up with send(actions).
  if (count == batch_.size()) std::iota(ids, ids + count, EnvId{0});

  const EnvSet envs = EnvSet::list(ids, count).simplified();
  envs.for_each([tasks = background_->tasks.data()](std::size_t env) { tasks[env] = Task::kNone; });
  rethrow_failure();
  for (std::size_t index = 0; index < batch_.columns().size(); ++index) {
    const std::size_t bytes = batch_.columns()[index].row_bytes();
    const std::byte* from = background_->storage[index].data();
    auto* to = static_cast<std::byte*>(results[index]);
    const std::size_t run = envs.is_range() ? count : 1;
    for (std::size_t row = 0; row < count; row += run) {
      std::memcpy(to + row * bytes, from + envs[row] * bytes, run * bytes);
    }
  }
}

void Pool::settle(EnvSet envs) {
  require_received(envs);
  finish_in_flight();
  envs.for_each([&](std::size_t env) { batch_.settle(env); });
}

void Pool::view(std::size_t index, EnvSet envs, std::byte* rows) {
  require_received(envs);
  const std::size_t bytes = batch_.description().views[index].row_bytes();
  for (std::size_t row = 0; row < envs.size(); ++row) {
    batch_.view(index, envs[row], rows + row * bytes);
  }
}

void Pool::write(EnvSet envs, const std::vector<Assignment>& assignments) {
  settle(envs);
  all_ready_ = false;
  write_fields(batch_, envs, assignments);
}

void Pool::require_ready(EnvSet envs) const {
  const std::size_t index = batch_.find_unready(envs);
  if (index == envs.size()) return;
  const std::size_t env = envs[index];
  if (batch_.phase(env) == kUnstarted) throw never_reset(env);
  throw EngineError(EngineError::kHasEnded, AboutEnvs::one(env));
}

void Pool::require_received(EnvSet envs) const {
  if (in_flight_ == 0) return;
  envs.for_each([&](std::size_t env) {
    if (background_->tasks[env] == Task::kNone) return;
    throw EngineError(EngineError::kNotReceived, AboutEnvs::one(env));
  });
}

void Pool::require_valid(const void* actions) {
  std::atomic<bool> valid{true};
  scheduler_.run(batch_.size(), kActionNanoseconds, [&](std::size_t begin, std::size_t end) {
    if (!actions_.accepts(actions, begin, end)) valid = false;
  });
  if (!valid) throw InvalidAction();
}

template <class Work> void Pool::in_blocks(EnvSet envs, const Work& work) noexcept {
  for (std::size_t offset = 0; offset < envs.size(); offset += kBlockSize) {
    const EnvSet block = envs.slice(offset, kBlockSize).simplified();
    try {
      work(block);
    } catch (...) {
      batch_.require_reset(block);
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }
}

template <class Work> void Pool::in_parallel(const Work& work) {
  const std::size_t lanes = batch_.description().lanes, size = batch_.size();
  scheduler_.run((size + lanes - 1) / lanes, lanes * batch_.description().step_nanoseconds,
                 [this, work, lanes, size](std::size_t begin, std::size_t end) {
                   in_blocks(EnvSet::range(begin * lanes, std::min(end * lanes, size)), work);
                 });
  rethrow_failure();
}

void Pool::rethrow_failure() {
  if (!failed_) return;
  finish_in_flight();
  const std::exception_ptr failure = failure_;
  // The results of this call are lost, so no env may carry on as if they had been seen.
  discard_in_flight();
  batch_.require_reset(all());
  std::rethrow_exception(failure);
}

Pool::Background::Background(Pool& pool)
    : tasks(pool.batch_.size(), Task::kNone),
      ids(pool.batch_.size()),
      reset_options(pool.batch_.description().reset_options.size()),
      queue(pool.threads_, pool.batch_.size(), pool.batch_.description().step_nanoseconds,
            pool.batch_.description().lanes, [&pool](const EnvId* items, std::size_t count) {
              pool.run_tasks(EnvSet::list(items, count));
            }) {
  for (const Column& column : pool.batch_.columns()) {
    results.push_back(storage.emplace_back(column.row_bytes() * pool.batch_.size()).data());
  }
}

Pool::Background& Pool::background() {
  if (!background_) background_ = std::make_unique<Background>(*this);
  return *background_;
}

void Pool::post(EnvSet envs, Task task) {
  Background& state = background();
  EnvId* next = state.ids.data();
  envs.for_each([&next, task, tasks = state.tasks.data()](std::size_t env) {
    tasks[env] = task;
    *next++ = static_cast<EnvId>(env);
  });
  in_flight_ += envs.size();
  state.queue.post(state.ids.data(), envs.size());
}

void Pool::run_tasks(EnvSet envs) {
  const Background& state = *background_;
  in_blocks(envs, [&](EnvSet block) {
    // Resets are posted only to an empty queue, so they come before any steps.
    std::size_t resets = 0;
    while (resets < block.size() && state.tasks[block[resets]] == Task::kReset) ++resets;
    batch_.reset(block.slice(0, resets), state.reset_options.data(), state.results.data());
    batch_.step(block.slice(resets, kBlockSize), actions_.actions(), state.results.data());
  });
}

void Pool::finish_in_flight() {
  if (in_flight_ > 0) background_->queue.wait_for(in_flight_);
}

// The work is finished, not cancelled, so what the generators draw next never depends on timing.
void Pool::discard_in_flight() {
  if (in_flight_ > 0) {
    background_->queue.collect(background_->ids.data(), std::exchange(in_flight_, 0));
    std::fill(background_->tasks.begin(), background_->tasks.end(), Task::kNone);
  }
  all_ready_ = false;
  failed_ = false;
  failure_ = nullptr;
}

}  // namespace envbatch
