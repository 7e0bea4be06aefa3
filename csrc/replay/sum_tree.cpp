#include "replay/sum_tree.hpp"

#include <algorithm>
#include <limits>

namespace envbatch::replay {

SumTree::SumTree(std::size_t size) : size_(size) {
  for (std::size_t values = size;; values = sums_.back().size()) {
    const std::size_t nodes = (values + kWidth - 1) / kWidth;
    leasts_.emplace_back(sums_.empty() ? 0 : nodes);
    sums_.emplace_back(nodes);
    if (values <= 1 && sums_.size() > 1) break;
  }
}

void SumTree::set(std::vector<std::size_t> slots, const double* values) {
  for (const std::size_t slot : slots) sums_[0][slot / kWidth].values[slot % kWidth] = *values++;
  for (std::size_t level = 1; level < sums_.size(); ++level) {
    for (std::size_t& slot : slots) slot /= kWidth;
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
    const std::vector<Node>& lower_leasts = level == 1 ? sums_[0] : leasts_[level - 1];
    for (const std::size_t node : slots) {
      double sum = 0, least = std::numeric_limits<double>::infinity();
      for (const double value : sums_[level - 1][node].values) sum += value;
      for (const double value : lower_leasts[node].values) {
        least = value > 0 ? std::min(least, value) : least;
      }
      sums_[level][node / kWidth].values[node % kWidth] = sum;
      leasts_[level][node / kWidth].values[node % kWidth] = least;
    }
  }
}

std::size_t SumTree::find(double fraction) const {
  double remaining = fraction * total();
  std::size_t node = 0;
  for (std::size_t level = sums_.size() - 1; level-- > 0;) {
    // Rounding can leave a little over, and then the last part that has any value takes it.
    std::size_t chosen = 0;
    double passed = 0, before_chosen = 0;
    for (std::size_t part = 0; part < kWidth; ++part) {
      const double value = sums_[level][node].values[part];
      const bool is_reached = (value > 0) & (passed <= remaining);
      chosen = is_reached ? part : chosen;
      before_chosen = is_reached ? passed : before_chosen;
      passed += value;
    }
    remaining = std::max(0.0, remaining - before_chosen);
    node = node * kWidth + chosen;
  }
  return node;
}

}  // namespace envbatch::replay
