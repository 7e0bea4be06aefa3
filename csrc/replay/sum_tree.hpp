// Draws slots in proportion to their values, in logarithmic time.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace envbatch::replay {

// A sum is always worked out afresh from its parts. So it never drifts, and a tree that is rebuilt
// from its values draws just as the old one would have.
class SumTree {
 public:
  explicit SumTree(std::size_t size);

  std::size_t size() const { return size_; }
  double total() const { return sums_.back()[0].values[0]; }
  // The least value above zero, or infinity.
  double least() const { return leasts_.back()[0].values[0]; }
  double get(std::size_t slot) const { return sums_[0][slot / kWidth].values[slot % kWidth]; }

  // Values are finite and not negative. Neighbouring slots share their work.
  void set(std::vector<std::size_t> slots, const double* values);

  // The slot at this fraction of the total. Its value is above zero, if any is.
  std::size_t find(double fraction) const;

 private:
  // A node fills a cache line, so a draw misses the cache a third as often as in a binary tree.
  static constexpr std::size_t kWidth = 8;
  struct alignas(64) Node {
    std::array<double, kWidth> values{};
  };

  std::size_t size_;
  // By level, from the slots up to the root. The slots are their own least values.
  std::vector<std::vector<Node>> sums_, leasts_;
};

}  // namespace envbatch::replay
