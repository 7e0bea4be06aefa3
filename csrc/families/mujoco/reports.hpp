// Where a task writes one env's observation and info.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/envs.hpp"
#include "sim/mujoco/numbers.hpp"

namespace envbatch::mujoco {

class Observation {
 public:
  explicit Observation(Numbers row) : rest_(row) {}

  void add(double value) { *take(1) = value; }
  void add(Numbers values) { std::copy(values.begin(), values.end(), take(values.size())); }
  template <class Map> void add(Numbers values, Map map) {
    std::transform(values.begin(), values.end(), take(values.size()), map);
  }
  void add_clipped(Numbers values, Range range) {
    add(values, [range](double value) { return range.clip(value); });
  }

  void require_complete() const {
    if (rest_.size() > 0) refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    throw std::runtime_error("the observation does not have the size of Gymnasium's");
  }

  double* take(std::size_t count) {
    if (count > rest_.size()) refuse();
    double* first = rest_.begin();
    rest_ = rest_.after(count);
    return first;
  }

  Numbers rest_;
};

// The versions of a task report different things, some under different names. A task puts them all,
// and those that the installed Gymnasium has are kept.
class Info {
 public:
  Info(const std::vector<Column>& keys, Outputs outputs, std::size_t env)
      : keys_(keys), outputs_(outputs), env_(env) {
    for (std::size_t key = 0; key < keys.size(); ++key) {
      std::fill(row(key).begin(), row(key).end(), 0);
    }
  }

  void put(std::string_view name, double value) { put(name, Numbers(&value, 1)); }

  void put(std::string_view name, Numbers values) {
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      if (keys_[key].name != name || row(key).size() != values.size()) continue;
      std::copy(values.begin(), values.end(), row(key).begin());
      ++filled_;
      return;
    }
  }

  void require_complete() const {
    if (filled_ == keys_.size()) return;
    throw std::runtime_error("this version of Gymnasium has an info that envbatch does not know");
  }

 private:
  Numbers row(std::size_t key) const {
    const std::size_t width = keys_[key].shape.empty() ? 1 : keys_[key].shape[0];
    return {outputs_.column<double>(key) + env_ * width, width};
  }

  const std::vector<Column>& keys_;
  Outputs outputs_;
  std::size_t env_, filled_ = 0;
};

}  // namespace envbatch::mujoco
