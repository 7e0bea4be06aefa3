#include "core/doorbells.hpp"

#include <algorithm>
#include <thread>

namespace envbatch {
namespace {

using Clock = std::chrono::steady_clock;

}  // namespace

Doorbells::Doorbells(void* memory, std::size_t workers)
    : alarm_(*static_cast<std::atomic<std::uint32_t>*>(memory)),
      bells_(static_cast<Bell*>(memory) + 1),
      workers_(workers) {}

std::vector<std::size_t> Doorbells::ring(Ticket ticket) {
  std::vector<std::size_t> sleepers;
  for (std::size_t worker = 0; worker < workers_; ++worker) {
    // Either a worker that is falling asleep sees its bell, or we see that it is asleep.
    bells_[worker].word = ticket * kStates + kRung;
    if (bells_[worker].is_asleep) sleepers.push_back(worker);
  }
  return sleepers;
}

std::vector<std::size_t> Doorbells::collect(Ticket ticket, Duration spin, Duration patience) {
  const Clock::time_point start = Clock::now();
  for (;;) {
    const std::uint32_t alarm = alarm_;
    const Duration waited = Clock::now() - start;
    if (all_are_done() || waited >= patience) break;
    if (waited < spin) {
      std::this_thread::yield();
      continue;
    }
    if (!sleep_while_equal(alarm_, alarm, std::min((patience - waited).count(), 0.5))) break;
  }

  std::vector<std::size_t> by_channel;
  for (std::size_t worker = 0; worker < workers_; ++worker) {
    std::uint64_t word = ticket * kStates + kRung;
    bells_[worker].word.compare_exchange_strong(word, ticket * kStates + kByChannel);
    if (word % kStates != kQuiet) by_channel.push_back(worker);
  }
  return by_channel;
}

std::vector<std::size_t> Doorbells::step(Ticket ticket, const std::vector<Channel>& sockets,
                                         Duration spin, Duration patience) {
  for (const std::size_t worker : ring(ticket)) {
    offer_packet(sockets.at(worker), &kWakeUp, sizeof kWakeUp);
  }
  return collect(ticket, spin, patience);
}

void Doorbells::take_over(std::size_t worker) { last_taken_ = bells_[worker].word / kStates; }

std::optional<Doorbells::Ticket> Doorbells::wait(std::size_t worker, Channel channel,
                                                 Duration spin) {
  Bell& bell = bells_[worker];
  const auto has_rung = [&] { return bell.word / kStates != last_taken_; };
  const Clock::time_point start = Clock::now();
  while (!has_rung() && !has_message(channel)) {
    if (Clock::now() - start < spin) {
      std::this_thread::yield();  // the pool may be waiting for this core
      continue;
    }
    bell.is_asleep = true;
    if (!has_rung()) await_message(channel);
    bell.is_asleep = false;
  }
  // A step comes first: the pool rings only when it has no message unanswered.
  if (!has_rung()) return std::nullopt;
  return last_taken_ = bell.word / kStates;
}

bool Doorbells::finish(std::size_t worker, Ticket ticket, bool has_news) {
  std::uint64_t word = ticket * kStates + kRung;
  const std::uint64_t done = ticket * kStates + (has_news ? kByChannel : kQuiet);
  if (!bells_[worker].word.compare_exchange_strong(word, done)) return false;
  if (all_are_done()) {
    ++alarm_;
    wake_sleeper(alarm_);
  }
  return !has_news;
}

bool Doorbells::all_are_done() const {
  return std::none_of(bells_, bells_ + workers_,
                      [](const Bell& bell) { return bell.word % kStates == kRung; });
}

}  // namespace envbatch
