// Where a task writes one env's observation and info.
#pragma once

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <string>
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
enum class Key {
  kDistanceFromOrigin,
  kDistancePenalty,
  kForwardReward,
  kRewardAlive,
  kRewardContact,
  kRewardCtrl,
  kRewardDist,
  kRewardForward,
  kRewardFwd,
  kRewardImpact,
  kRewardLinup,
  kRewardLinvel,
  kRewardNear,
  kRewardQuadctrl,
  kRewardRun,
  kRewardSurvive,
  kTendonLength,
  kTendonVelocity,
  kVelocityPenalty,
  kXPosition,
  kXVelocity,
  kYPosition,
  kYVelocity,
  kZDistanceFromOrigin
};
inline constexpr const char* kKeyNames[] = {
    "distance_from_origin", "distance_penalty", "forward_reward",   "reward_alive",
    "reward_contact",       "reward_ctrl",      "reward_dist",      "reward_forward",
    "reward_fwd",           "reward_impact",    "reward_linup",     "reward_linvel",
    "reward_near",          "reward_quadctrl",  "reward_run",       "reward_survive",
    "tendon_length",        "tendon_velocity",  "velocity_penalty", "x_position",
    "x_velocity",           "y_position",       "y_velocity",       "z_distance_from_origin"};

// Which column each key has, if any.
class InfoColumns {
 public:
  explicit InfoColumns(std::vector<Column> given) : columns(std::move(given)) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const auto name = std::find(std::begin(kKeyNames), std::end(kKeyNames), columns[index].name);
      if (name == std::end(kKeyNames)) continue;
      places_[name - kKeyNames] = {index, columns[index].row_bytes() / sizeof(double), true};
    }
  }

  const std::vector<Column> columns;

 private:
  friend class Info;
  struct Place {
    std::size_t column, width;
    bool is_kept;
  };

  Place places_[std::size(kKeyNames)]{};
};

class Info {
 public:
  Info(const InfoColumns& keys, Outputs outputs, std::size_t env)
      : keys_(keys), outputs_(outputs), env_(env) {}

  // For a reset, which has only some of the keys.
  void clear() {
    for (std::size_t index = 0; index < keys_.columns.size(); ++index) {
      const std::size_t width = keys_.columns[index].row_bytes() / sizeof(double);
      std::fill_n(outputs_.column<double>(index) + env_ * width, width, 0);
    }
  }

  void put(Key key, double value) { put(key, Numbers(&value, 1)); }

  void put(Key key, Numbers values) {
    const InfoColumns::Place place = keys_.places_[static_cast<std::size_t>(key)];
    if (!place.is_kept || place.width != values.size()) return;
    std::copy(values.begin(), values.end(),
              outputs_.column<double>(place.column) + env_ * place.width);
    ++filled_;
  }

  void require_complete() const {
    if (filled_ == keys_.columns.size()) return;
    throw std::runtime_error("this version of Gymnasium has an info that envbatch does not know");
  }

 private:
  const InfoColumns& keys_;
  Outputs outputs_;
  std::size_t env_, filled_ = 0;
};

}  // namespace envbatch::mujoco
