// Finite Markov decision processes, given as tables of their transitions.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "core/object_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// Where an env is. A batch has one map, or one for each env.
struct Position {
  std::int32_t map = 0;
  std::int32_t state = 0;
  std::int32_t last_action = -1;  // for the renderer
  double probability = 1;         // of the transition that led here

  void list(FieldList& fields) {
    fields.add("map", map);
    fields.add("state", state);
    fields.add("last_action", last_action);
    fields.add("probability", probability);
  }
};

class DecisionTable {
 public:
  // The setup's tables are "shape" (maps, states, actions), "starts" [map, state] with the chance
  // of starting there, and "transitions" [map, state, action, kBranches] with the probability, next
  // state, reward and ending of each branch.
  explicit DecisionTable(const Setup& setup) {
    const std::vector<double>& shape = setup.tables.at("shape");
    maps_ = static_cast<std::int64_t>(shape.at(0));
    states_ = static_cast<std::int64_t>(shape.at(1));
    actions_ = static_cast<std::int64_t>(shape.at(2));
    read_starts(setup.tables.at("starts"));
    read_transitions(setup.tables.at("transitions"));
  }

  std::int32_t states() const { return states_; }
  std::int32_t actions() const { return actions_; }

  void reset(Position& position, Pcg64& random) const {
    const std::vector<Start>& starts = starts_[position.map];
    const std::uint64_t draw = random.next53();
    const auto start = std::partition_point(starts.begin(), starts.end(),
                                            [&](const Start& each) { return each.bound <= draw; });
    position = {position.map, start == starts.end() ? 0 : start->state};
  }

  Transition step(Position& position, std::int32_t action, Pcg64& random) const {
    const Move& move = moves_[(position.map * states_ + position.state) * actions_ + action];
    const std::uint64_t draw = random.next53();
    const Branch* branch = move.branches.data();
    for (std::uint64_t bound : move.bounds) branch += bound <= draw;
    position.state = branch->state;
    position.last_action = action;
    position.probability = branch->probability;
    return {branch->reward, branch->terminated};
  }

  const char* fault(const Position& position) const {
    if (position.map < 0 || position.map >= maps_) return "there is no such map";
    if (position.state < 0 || position.state >= states_) return "there is no such state";
    if (position.last_action < -1 || position.last_action >= actions_) {
      return "there is no such action";
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t kBranches = 3;

  // A draw takes the first choice whose bound exceeds it. Bounds are cumulative probabilities,
  // scaled to compare with `next53()` exactly as the probabilities compare with `random()`.
  static std::uint64_t bound_of(double total) {
    return total > 0 ? static_cast<std::uint64_t>(std::ceil(std::min(total, 1.0) * 0x1p53)) : 0;
  }

  struct Start {
    std::uint64_t bound;
    std::int32_t state;
  };
  struct Branch {
    double probability, reward;
    std::int32_t state;
    bool terminated;
  };
  struct alignas(kCacheLine) Move {
    std::array<std::uint64_t, kBranches> bounds;
    // The last repeats the first, which the reference takes if a draw is past every bound.
    std::array<Branch, kBranches + 1> branches;
  };

  void read_starts(const std::vector<double>& chances) {
    std::size_t next = 0;
    starts_.resize(maps_);
    for (std::vector<Start>& starts : starts_) {
      double total = 0;
      for (std::int32_t state = 0; state < states_; ++state) {
        total += chances.at(next++);
        const std::uint64_t bound = bound_of(total);
        if (bound > (starts.empty() ? 0 : starts.back().bound)) starts.push_back({bound, state});
      }
    }
  }

  void read_transitions(const std::vector<double>& values) {
    std::size_t next = 0;
    moves_.resize(maps_ * states_ * actions_);
    for (Move& move : moves_) {
      double total = 0;
      std::uint64_t bound = 0;
      for (std::size_t index = 0; index < kBranches; ++index) {
        const double probability = values.at(next++), state = values.at(next++);
        const double reward = values.at(next++), terminated = values.at(next++);
        if (!(state >= 0 && state < states_)) {
          throw std::invalid_argument("a transition leads to a state that does not exist");
        }
        total += probability;
        move.bounds[index] = bound = std::max(bound, bound_of(total));
        move.branches[index] = {probability, reward, static_cast<std::int32_t>(state),
                                terminated != 0};
      }
      move.branches[kBranches] = move.branches[0];
    }
  }

  std::int64_t maps_, states_, actions_;
  std::vector<std::vector<Start>> starts_;
  std::vector<Move> moves_;
};

}  // namespace envbatch::ENVBATCH_ISA
