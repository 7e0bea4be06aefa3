// Drives a batch on threads, in step with the caller or ahead of it, and refuses calls that are
// out of order.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include <vector>

#include "core/action_buffer.hpp"
#include "core/batch.hpp"
#include "core/errors.hpp"
#include "core/field_access.hpp"
#include "core/scheduler.hpp"
#include "core/work_queue.hpp"

namespace envbatch {

// A seed for some or all of the envs.
struct Seeds {
  const std::uint32_t* words = nullptr;  // `width` for each env, lowest first; null for no seeds
  std::size_t width = 0;
  const std::uint8_t* given = nullptr;  // which envs have one
};

// For one thread at a time. A call that is refused has moved no env.
class Pool {
 public:
  Pool(std::unique_ptr<Envs> envs, std::size_t size, EpisodeRules rules, std::size_t threads);

  const Batch& batch() const { return batch_; }

  void seed(const Seeds& seeds);
  // Resets the envs in `mask`, or all if it is null, and observes the others. Discards whatever
  // was sent and not yet received.
  void reset(const Seeds& seeds, const std::uint8_t* mask, const double* options, Results results);
  void step(const void* actions, Results results);

  void async_reset(const Seeds& seeds, const double* options);
  void send(EnvSet envs, const void* actions);
  // How many envs were sent and not yet received.
  std::size_t in_flight() const { return in_flight_; }
  // Writes a row for each of the first `count` envs to finish.
  void recv(std::size_t count, EnvId* ids, Results results);

  std::vector<AboutEnvs> take_warnings() { return batch_.take_warnings(); }

  std::vector<Field> fields() { return batch_.fields(); }
  // Makes it safe to read the fields of these envs.
  void settle(EnvSet envs);
  void write(EnvSet envs, const std::vector<Assignment>& assignments);
  // Writes a row of one of the description's views for each of these envs.
  void view(std::size_t index, EnvSet envs, std::byte* rows);

 private:
  enum class Task : std::uint8_t { kNone, kReset, kStep };

  // What only asynchronous stepping needs.
  struct Background {
    explicit Background(Pool& pool);

    std::vector<Task> tasks;
    std::vector<EnvId> ids;
    std::vector<double> reset_options;
    std::vector<AlignedVector<std::byte>> storage;
    std::vector<void*> results;
    WorkQueue queue;  // last, so that its threads stop before the rest goes
  };

  EnvSet all() const { return EnvSet::range(0, batch_.size()); }
  void require_ready(EnvSet envs) const;
  void require_received(EnvSet envs) const;
  void require_valid(const void* actions);

  template <class Work> void in_blocks(EnvSet envs, const Work& work) noexcept;
  template <class Work> void in_parallel(const Work& work);
  void rethrow_failure();

  Background& background();
  void post(EnvSet envs, Task task);
  void run_tasks(EnvSet envs);
  void finish_in_flight();
  void discard_in_flight();

  Batch batch_;
  ActionBuffer actions_;
  const std::size_t threads_;
  std::size_t in_flight_ = 0;
  // Saves each step from reading every env's phase out of the other threads' caches.
  bool all_ready_ = false;
  // Whoever first sets `failed_` writes `failure_`.
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  Scheduler scheduler_;
  std::unique_ptr<Background> background_;
};

}  // namespace envbatch
