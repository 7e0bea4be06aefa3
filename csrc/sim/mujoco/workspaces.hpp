// The memory that threads step envs in. It stays in a thread's cache however many envs there are.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <utility>

#include "core/aligned.hpp"

namespace envbatch::mujoco {

template <class T> class Workspaces {
  struct alignas(kCacheLine) Seat : T {
    using T::T;

    std::atomic<bool> is_taken{false};
  };
  struct Release {
    void operator()(Seat* seat) const { seat->is_taken.store(false, std::memory_order_release); }
  };

 public:
  template <class... Arguments> T& add(Arguments&&... arguments) {
    return seats_.emplace_back(std::forward<Arguments>(arguments)...);
  }

  const T& first() const { return seats_.at(0); }

  // There is one for every thread that can be at work, so one is always free.
  std::unique_ptr<Seat, Release> take() {
    thread_local std::size_t last = 0;
    for (;; ++last) {
      Seat& seat = seats_[last %= seats_.size()];
      if (!seat.is_taken.exchange(true, std::memory_order_acquire)) return {&seat, Release{}};
    }
  }

 private:
  std::deque<Seat> seats_;
};

}  // namespace envbatch::mujoco
