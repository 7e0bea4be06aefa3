#include "core/scheduler.hpp"

#include <algorithm>
#include <exception>

#include "core/cpus.hpp"
#include "core/platform.hpp"

namespace envbatch {
namespace {

using std::chrono::microseconds;

// Handing work to a spinning thread costs about a microsecond, so smaller shares gain nothing.
constexpr double kLeastShareNanoseconds = 3'000;
constexpr double kLeastChunkNanoseconds = 1'000;
// Long enough to bridge the Python code between two steps of a tight loop, and storing a step.
constexpr microseconds kSpinTime{250};
// After this a spinning thread offers its core to others, in case there are too few.
constexpr microseconds kGreedySpinTime{10};

// Stealing drags a chunk's data to another core and back, which costs more than a short wait.
constexpr microseconds kPatience{3};

constexpr std::uint64_t kOneAtEnd = std::uint64_t{1} << 32;

std::uint32_t first_of(std::uint64_t chunks) { return static_cast<std::uint32_t>(chunks); }
std::uint32_t end_of(std::uint64_t chunks) { return static_cast<std::uint32_t>(chunks >> 32); }
bool is_empty(std::uint64_t chunks) { return first_of(chunks) == end_of(chunks); }

// Owners claim from the front and thieves from the back, so both stay on the same data next time.
bool claim(std::atomic<std::uint64_t>& unclaimed, bool from_front, std::size_t& chunk) {
  std::uint64_t chunks = unclaimed.load();
  while (!is_empty(chunks)) {
    if (unclaimed.compare_exchange_weak(chunks, from_front ? chunks + 1 : chunks - kOneAtEnd)) {
      chunk = from_front ? first_of(chunks) : end_of(chunks) - 1;
      return true;
    }
  }
  return false;
}

template <class Ready> bool spin_until(Ready ready, microseconds limit) {
  using Clock = std::chrono::steady_clock;
  if (ready()) return true;
  const Clock::time_point start = Clock::now();
  for (Clock::duration waited{}; waited < limit; waited = Clock::now() - start) {
    if (waited > kGreedySpinTime) std::this_thread::yield();
    for (int turn = 0; turn < 16; ++turn) {
      spin_hint();
      if (ready()) return true;
    }
  }
  return false;
}

}  // namespace

std::size_t chunk_size(double item_nanoseconds) {
  std::size_t size = 1;
  while (size * item_nanoseconds < kLeastChunkNanoseconds) size *= 2;
  return size;
}

Scheduler::Scheduler(std::size_t threads) : seats_(threads) { workers_.reserve(threads - 1); }

Scheduler::~Scheduler() {
  stopping_ = true;
  wake(1, seats_.size());
  for (std::thread& worker : workers_) worker.join();
}

std::size_t Scheduler::threads_worth_using(std::size_t count, double item_nanoseconds) const {
  const auto shares = static_cast<std::size_t>(count * item_nanoseconds / kLeastShareNanoseconds);
  return std::max<std::size_t>(1, std::min({seats_.size(), count, shares}));
}

void Scheduler::share(const Job& job, std::size_t threads, bool worth_waking) {
  // Small jobs pay for a wake-up only when they come so often that the threads then stay awake.
  const bool wanted = worth_waking || Clock::now() - last_finish_ < kSpinTime;
  threads = wanted ? start_threads(threads) : 1;
  if (threads == 1) {
    job.call(job.context, 0, job.count);
  } else {
    const std::size_t chunks = (job.count + job.chunk - 1) / job.chunk;
    job_ = job;
    seats_in_use_.store(threads, std::memory_order_relaxed);
    unfinished_chunks_.store(chunks, std::memory_order_relaxed);
    for (std::size_t seat = 0; seat < threads; ++seat) {
      const std::uint64_t first = chunks * seat / threads, end = chunks * (seat + 1) / threads;
      seats_[seat].unclaimed.store(first + end * kOneAtEnd, std::memory_order_release);
    }
    // Either a thread that is falling asleep sees its share, or we see that it is asleep.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (any_asleep(1, threads)) wake(1, threads);

    drain(0, true);
    const auto finished = [this] { return unfinished_chunks_ == 0; };
    if (!spin_until(finished, kPatience)) steal(0);
    while (!spin_until(finished, kSpinTime)) sleep_unless(seats_[0], finished);
  }
  last_finish_ = Clock::now();
}

std::size_t Scheduler::start_threads(std::size_t threads) {
  try {
    while (workers_.size() + 1 < threads) {
      unbind(workers_.emplace_back([this, seat = workers_.size() + 1] { serve(seat); }));
    }
  } catch (const std::exception&) {
    // At the system's limit on threads or memory, those that we have give the same results.
    return workers_.size() + 1;
  }
  return threads;
}

bool Scheduler::any_asleep(std::size_t begin, std::size_t end) const {
  return std::any_of(seats_.begin() + begin, seats_.begin() + end,
                     [](const Seat& seat) { return seat.asleep.load(); });
}

void Scheduler::wake(std::size_t begin, std::size_t end) {
  {
    const std::lock_guard lock(sleep_mutex_);
    for (std::size_t seat = begin; seat < end; ++seat) seats_[seat].asleep = false;
  }
  (begin == 0 ? caller_bell_ : workers_bell_).notify_all();
}

void Scheduler::drain(std::size_t seat, bool is_own) {
  std::size_t done = 0, chunk = 0;
  for (; claim(seats_[seat].unclaimed, is_own, chunk); ++done) {
    // The job is read only with a chunk in hand, as until that is done no other can replace it.
    const std::size_t begin = chunk * job_.chunk;
    job_.call(job_.context, begin, std::min(begin + job_.chunk, job_.count));
  }
  const bool finished_job = done > 0 && unfinished_chunks_.fetch_sub(done) == done;
  if (finished_job && any_asleep(0, 1)) wake(0, 1);
}

void Scheduler::steal(std::size_t thief) {
  const std::size_t seats = seats_in_use_.load(std::memory_order_relaxed);
  for (std::size_t offset = 1; offset < seats; ++offset) drain((thief + offset) % seats, false);
}

void Scheduler::serve(std::size_t seat) {
  const auto is_needed = [&] { return !is_empty(seats_[seat].unclaimed) || stopping_; };
  while (!stopping_) {
    drain(seat, true);
    if (spin_until(is_needed, kPatience)) continue;
    steal(seat);
    if (!spin_until(is_needed, kSpinTime)) sleep_unless(seats_[seat], is_needed);
  }
}

template <class Ready> void Scheduler::sleep_unless(Seat& seat, Ready ready) {
  std::unique_lock lock(sleep_mutex_);
  seat.asleep = true;
  if (ready()) seat.asleep = false;
  (&seat == &seats_[0] ? caller_bell_ : workers_bell_).wait(lock, [&] { return !seat.asleep; });
}

}  // namespace envbatch
