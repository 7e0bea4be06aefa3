#include "replay/windows.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace envbatch::replay {
namespace {

// The step that is `steps` from the end of an env's chain, or its oldest held one.
RowNumber step_from_end(const Chains& chains, RowNumber row, std::int64_t steps) {
  RowNumber found = kNoRow;
  for (; chains.has(row) && steps > 0; row = chains.before(row)) {
    if (!chains.holds(row)) continue;
    found = row;
    --steps;
  }
  return found;
}

}  // namespace

std::vector<RowNumber> take_fresh(const Chains& chains, Window window, std::size_t count,
                                  const RowNumber* tails, RowNumber* served, std::size_t envs) {
  using Waiting = std::pair<RowNumber, std::size_t>;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> queue;
  const auto wait = [&](RowNumber start, std::size_t env) {
    if (start != kNoRow) queue.emplace(start, env);
  };
  for (std::size_t env = 0; env < envs; ++env) {
    if (chains.has(served[env])) {
      wait(chains.next_step(served[env]), env);
    } else {
      // Once steps have been overwritten unserved, only the newest are fresh.
      const std::int64_t reach = chains.begin() == 0 ? chains.end() : window.length;
      const RowNumber start = step_from_end(chains, tails[env], reach);
      if (start != kNoRow) served[env] = chains.before(start);
      wait(start, env);
    }
  }

  std::vector<RowNumber> starts;
  while (starts.size() < count && !queue.empty()) {
    const auto [start, env] = queue.top();
    queue.pop();
    RowNumber last = start;
    const Readiness readiness = walk(chains, start, window, [&](RowNumber step) { last = step; });
    if (readiness == Readiness::kLater) continue;
    if (readiness == Readiness::kReady) starts.push_back(start);
    served[env] = last;
    wait(chains.next_step(last), env);
  }
  return starts;
}

std::vector<RowNumber> episode_starts(const Chains& chains) {
  std::vector<RowNumber> starts;
  for (RowNumber row = chains.begin(); row < chains.end(); ++row) {
    if (!chains.holds(row)) continue;
    const RowNumber source = chains.source_of(row);
    if (!chains.holds(source) || chains.is(source, kLast)) starts.push_back(row);
  }
  return starts;
}

void Returns::update(const Chains& chains, const double* rewards, double gamma) {
  values_.resize(chains.capacity());
  is_known_.resize(chains.capacity());
  if (std::exchange(gamma_, gamma) != gamma) updated_to_ = 0;
  for (RowNumber row = std::max(updated_to_, chains.begin()); row < chains.end(); ++row) {
    is_known_[chains.slot(row)] = false;
    if (!chains.is(row, kLast)) continue;
    double sum = 0;
    RowNumber step = row;
    do {
      const std::size_t slot = chains.slot(step);
      sum = rewards[slot] + gamma * sum;
      values_[slot] = static_cast<float>(sum);
      is_known_[slot] = true;
      step = chains.source_of(step);
    } while (step != kNoRow && chains.is(step, kStep) && !chains.is(step, kLast));
  }
  updated_to_ = chains.end();
}

}  // namespace envbatch::replay
