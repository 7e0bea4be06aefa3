// How a pool asks its worker processes for a step, and learns that they are done, through shared
// memory. Anything more goes through each worker's channel, on which it also sleeps.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/aligned.hpp"
#include "core/processes.hpp"

namespace envbatch {

class Doorbells {
 public:
  using Ticket = std::uint64_t;
  using Duration = std::chrono::duration<double>;

  // A packet of this alone only wakes a worker.
  static constexpr Ticket kWakeUp = ~Ticket{0};

  static constexpr std::size_t bytes_for(std::size_t workers) { return (workers + 1) * kCacheLine; }

  // `memory` starts as zeros. Tickets must rise, from 1.
  Doorbells(void* memory, std::size_t workers);

  // For the pool. Asks for a step, and gives the workers that are asleep and need a message.
  std::vector<std::size_t> ring(Ticket ticket);
  // Gives the workers whose answers will come through their channels: those that have something to
  // tell, and those that are not done after `patience` or a signal. Only Linux can sleep here, so
  // on other systems `spin` is the longest wait.
  std::vector<std::size_t> collect(Ticket ticket, Duration spin, Duration patience);
  // Both, for workers whose channels are packet sockets.
  std::vector<std::size_t> step(Ticket ticket, const std::vector<Channel>& sockets, Duration spin,
                                Duration patience);

  // For a worker, which first passes over what was asked of the one that it replaces.
  void take_over(std::size_t worker);
  // A step's ticket, or nothing if the channel has a message.
  std::optional<Ticket> wait(std::size_t worker, Channel channel, Duration spin);
  // False if the worker must answer through its channel.
  bool finish(std::size_t worker, Ticket ticket, bool has_news);

 private:
  enum State : std::uint64_t { kQuiet, kRung, kByChannel, kStates = 4 };

  struct alignas(kCacheLine) Bell {
    std::atomic<std::uint64_t> word;  // ticket * kStates + state
    std::atomic<std::uint32_t> is_asleep;
  };

  bool all_are_done() const;

  // The pool sleeps on this, and the last worker to finish changes it.
  std::atomic<std::uint32_t>& alarm_;
  Bell* bells_;
  std::size_t workers_;
  Ticket last_taken_ = 0;
};

}  // namespace envbatch
