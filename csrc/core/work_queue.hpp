// Runs numbered items of work in the background and hands them back in the order they finish.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace envbatch {

// Items start in the order they were posted, so none starves. The caller does not help while it
// waits: a slow item in its hands would hold up the results of the fast ones.
class WorkQueue {
 public:
  using Item = std::uint32_t;
  using Work = std::function<void(const Item* items, std::size_t count)>;  // must not throw

  // At most `capacity` items may be posted and not yet collected.
  WorkQueue(std::size_t threads, std::size_t capacity, double item_nanoseconds,
            std::size_t least_items, Work work);
  ~WorkQueue();

  // Runs the items here and now if that is quicker than waking a thread.
  void post(const Item* items, std::size_t count);
  // Waits until `count` of the uncollected items have finished.
  void wait_for(std::size_t count);
  // Takes the first `count` items to finish, waiting for them if need be.
  void collect(Item* items, std::size_t count);

 private:
  class Ring {
   public:
    explicit Ring(std::size_t capacity) : items_(capacity) {}
    std::size_t size() const { return size_; }
    void push(const Item* items, std::size_t count);
    void pop(Item* items, std::size_t count);

   private:
    std::vector<Item> items_;
    std::size_t front_ = 0, size_ = 0;
  };

  bool start_threads();
  void serve();

  const std::size_t thread_count_;
  const double item_nanoseconds_;
  const std::size_t least_items_;  // that a thread takes at once, if there are so many
  const Work work_;
  std::vector<std::thread> workers_;

  std::mutex mutex_;
  std::condition_variable workers_bell_, caller_bell_;
  Ring waiting_, finished_;
  std::size_t awaited_ = 0;
  bool stopping_ = false;
};

}  // namespace envbatch
