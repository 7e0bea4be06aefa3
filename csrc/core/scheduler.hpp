// Runs a range of work on several threads, the caller among them, and waits for it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "core/aligned.hpp"

namespace envbatch {

// Work that takes less than this is over before a sleeping thread could start on it.
inline constexpr double kWakeNanoseconds = 50'000;

// How many items to hand out at a time: a power of two, worth a microsecond or two.
std::size_t chunk_size(double item_nanoseconds);

// Each thread gets the same share of the range every time, which keeps its data in its cache, and
// steals from the others when it has finished. So a thread that is late delays nobody.
class Scheduler {
 public:
  // Threads start when there is first enough work for them.
  explicit Scheduler(std::size_t threads);
  ~Scheduler();

  // Calls `work(begin, end)`, which must not throw, on disjoint ranges that cover [0, count).
  template <class Work> void run(std::size_t count, double item_nanoseconds, const Work& work) {
    const std::size_t threads = threads_worth_using(count, item_nanoseconds);
    if (threads == 1) return work(0, count);
    const auto call = [](const void* context, std::size_t begin, std::size_t end) {
      (*static_cast<const Work*>(context))(begin, end);
    };
    share({call, &work, count, chunk_size(item_nanoseconds)}, threads,
          count * item_nanoseconds >= kWakeNanoseconds);
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Job {
    void (*call)(const void* context, std::size_t begin, std::size_t end);
    const void* context;
    std::size_t count, chunk;
  };

  // One for each thread; the caller has the first.
  struct alignas(kCacheLine) Seat {
    // The chunks of its share that nobody has claimed: the first in the low half, the end in the
    // high half.
    std::atomic<std::uint64_t> unclaimed{0};
    // On a line of its own, as others read it while the owner is claiming chunks.
    alignas(kCacheLine) std::atomic<bool> asleep{false};
  };

  std::size_t threads_worth_using(std::size_t count, double item_nanoseconds) const;
  void share(const Job& job, std::size_t threads, bool worth_waking);
  std::size_t start_threads(std::size_t threads);
  bool any_asleep(std::size_t begin, std::size_t end) const;
  void wake(std::size_t begin, std::size_t end);
  void drain(std::size_t seat, bool is_own);
  void steal(std::size_t thief);
  void serve(std::size_t seat);
  template <class Ready> void sleep_unless(Seat& seat, Ready ready);

  std::vector<Seat> seats_;
  std::vector<std::thread> workers_;
  std::mutex sleep_mutex_;
  std::condition_variable workers_bell_, caller_bell_;
  std::atomic<bool> stopping_{false};

  // Each of these three groups is written often, by a different set of threads.
  alignas(kCacheLine) Clock::time_point last_finish_;

  alignas(kCacheLine) Job job_{};
  std::atomic<std::size_t> seats_in_use_{0};

  alignas(kCacheLine) std::atomic<std::size_t> unfinished_chunks_{0};
};

}  // namespace envbatch
