// Keeps a Pool safe from what its callers may do: two threads at once, fork, and use after close.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "core/errors.hpp"
#include "core/platform.hpp"
#include "core/pool.hpp"

namespace envbatch {

class GuardedPool {
 public:
  // Exclusive use of the pool, for one call.
  class Lease {
   public:
    explicit Lease(GuardedPool& owner) : owner_(owner) {
      if (owner_.leased_.exchange(true, std::memory_order_acquire)) {
        throw EngineError(EngineError::kBusy);
      }
    }
    Lease(const Lease&) = delete;
    ~Lease() { owner_.leased_.store(false, std::memory_order_release); }

    Pool* operator->() const {
      if (!owner_.pool_) throw EngineError(EngineError::kClosed);
      return owner_.pool_.get();
    }

   private:
    GuardedPool& owner_;
  };

  explicit GuardedPool(std::unique_ptr<Pool> pool) : pool_(std::move(pool)) {}
  ~GuardedPool() { abandon_if_inherited(); }

  Lease lease() {
    if (is_closed_.load(std::memory_order_relaxed)) throw EngineError(EngineError::kClosed);
    if (is_inherited()) throw EngineError(EngineError::kForked);
    return Lease(*this);
  }

  void close() {
    if (is_closed_ || abandon_if_inherited()) return;
    const Lease lease(*this);
    is_closed_ = true;
    pool_.reset();
  }

 private:
  bool is_inherited() const { return fork_generation() != generation_; }

  // Its destructor would wait for threads and locks that do not exist in this process.
  bool abandon_if_inherited() {
    if (!is_inherited()) return false;
    static_cast<void>(pool_.release());
    return is_closed_ = true;
  }

  std::unique_ptr<Pool> pool_;
  const unsigned generation_ = fork_generation();
  std::atomic<bool> leased_{false}, is_closed_{false};
};

}  // namespace envbatch
