#include "core/work_queue.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "core/cpus.hpp"
#include "core/scheduler.hpp"

namespace envbatch {
namespace {

constexpr std::size_t kMostItemsAtOnce = 2048;
// Taking items needs the lock, so they go in larger chunks than the scheduler's.
constexpr std::size_t kChunksAtOnce = 8;

}  // namespace

void WorkQueue::Ring::push(const Item* items, std::size_t count) {
  const std::size_t back = (front_ + size_) % items_.size();
  const std::size_t before_wrap = std::min(count, items_.size() - back);
  std::copy_n(items, before_wrap, items_.data() + back);
  std::copy_n(items + before_wrap, count - before_wrap, items_.data());
  size_ += count;
}

void WorkQueue::Ring::pop(Item* items, std::size_t count) {
  const std::size_t before_wrap = std::min(count, items_.size() - front_);
  std::copy_n(items_.data() + front_, before_wrap, items);
  std::copy_n(items_.data(), count - before_wrap, items + before_wrap);
  front_ = (front_ + count) % items_.size();
  size_ -= count;
}

WorkQueue::WorkQueue(std::size_t threads, std::size_t capacity, double item_nanoseconds,
                     std::size_t least_items, Work work)
    : thread_count_(std::min(threads, capacity)),
      item_nanoseconds_(item_nanoseconds),
      least_items_(least_items),
      work_(std::move(work)),
      waiting_(capacity),
      finished_(capacity) {}

WorkQueue::~WorkQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  workers_bell_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void WorkQueue::post(const Item* items, std::size_t count) {
  const bool in_background = count * item_nanoseconds_ >= kWakeNanoseconds && start_threads();
  if (!in_background) work_(items, count);
  {
    const std::lock_guard lock(mutex_);
    (in_background ? waiting_ : finished_).push(items, count);
  }
  if (in_background) workers_bell_.notify_all();
}

void WorkQueue::wait_for(std::size_t count) {
  std::unique_lock lock(mutex_);
  awaited_ = count;
  caller_bell_.wait(lock, [&] { return finished_.size() >= count; });
}

void WorkQueue::collect(Item* items, std::size_t count) {
  wait_for(count);
  const std::lock_guard lock(mutex_);
  finished_.pop(items, count);
}

bool WorkQueue::start_threads() {
  try {
    while (workers_.size() < thread_count_) unbind(workers_.emplace_back([this] { serve(); }));
  } catch (const std::exception&) {
    // At the system's limit on threads or memory, those that we have give the same results.
  }
  return !workers_.empty();
}

void WorkQueue::serve() {
  const std::size_t most =
      std::clamp(chunk_size(item_nanoseconds_ / kChunksAtOnce), least_items_, kMostItemsAtOnce);
  std::array<Item, kMostItemsAtOnce> items;
  std::unique_lock lock(mutex_);
  for (;;) {
    workers_bell_.wait(lock, [&] { return stopping_ || waiting_.size() > 0; });
    if (stopping_) return;
    const std::size_t count = std::min(most, waiting_.size());
    waiting_.pop(items.data(), count);

    lock.unlock();
    work_(items.data(), count);
    lock.lock();

    finished_.push(items.data(), count);
    if (finished_.size() >= awaited_) caller_bell_.notify_one();
  }
}

}  // namespace envbatch
