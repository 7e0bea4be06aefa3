// Keeps a Pool safe from what Python allows: two threads at once, fork, and use after close.
#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include "core/platform.hpp"
#include "core/pool.hpp"

namespace envbatch {

// Its own members are touched only with the GIL held.
class GuardedPool {
 public:
  // Exclusive use of the pool, for one call from Python.
  class Lease {
   public:
    explicit Lease(GuardedPool& owner) : owner_(owner) { owner_.leased_ = true; }
    Lease(const Lease&) = delete;
    ~Lease() { owner_.leased_ = false; }
    Pool* operator->() const { return owner_.pool_.get(); }

   private:
    GuardedPool& owner_;
  };

  explicit GuardedPool(std::unique_ptr<Pool> pool) : pool_(std::move(pool)) {}
  ~GuardedPool() { abandon_if_inherited(); }

  Lease lease() {
    if (!pool_) throw std::runtime_error("These envs are closed. Make new ones with make_vec().");
    if (is_inherited()) {
      throw std::runtime_error(
          "These envs were made before a fork, and their threads stayed in the parent process. "
          "Make envs in the process that uses them, or send it a pickle.");
    }
    require_free();
    return Lease(*this);
  }

  void close() {
    abandon_if_inherited();
    if (pool_) require_free();
    pool_.reset();
  }

 private:
  bool is_inherited() const { return fork_generation() != generation_; }

  // Its destructor would wait for threads and locks that do not exist in this process.
  void abandon_if_inherited() {
    if (is_inherited()) static_cast<void>(pool_.release());
  }

  void require_free() const {
    if (!leased_) return;
    throw std::runtime_error(
        "Another thread is using these envs. Give each thread its own, or share them under a "
        "lock.");
  }

  std::unique_ptr<Pool> pool_;
  const unsigned generation_ = fork_generation();
  bool leased_ = false;
};

}  // namespace envbatch
