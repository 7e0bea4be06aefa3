// What makes a task of a model: how it starts, what it shows and what it pays.
#pragma once

#include <memory>
#include <string>

#include "families/dm_control/rewards.hpp"
#include "families/dm_control/start.hpp"

namespace envbatch::dm_control {

// The numbers of the installed task and its module, and the model's names for its parts.
class Settings {
 public:
  explicit Settings(const Setup& setup) : setup_(setup) {}

  double number(const std::string& name) const {
    const auto found = setup_.tables.find(name);
    if (found == setup_.tables.end()) throw std::invalid_argument("it has no " + name);
    return found->second.at(0);
  }
  bool is_on(const std::string& name) const { return number(name) != 0; }

  std::size_t body(const std::string& name) const { return index("body " + name); }
  std::size_t geom(const std::string& name) const { return index("geom " + name); }
  std::size_t site(const std::string& name) const { return index("site " + name); }
  std::size_t light(const std::string& name) const { return index("light " + name); }
  std::size_t joint_index(const std::string& name) const { return index("joint " + name); }
  Joint joint(const std::string& name) const { return joints().at(joint_index(name)); }
  std::vector<Joint> joints() const { return joints_of(setup_); }
  // Its address in sensordata.
  std::size_t sensor(const std::string& name) const { return index("sensor " + name); }

  std::size_t index(const std::string& name) const { return std::size_t(number(name)); }
  std::vector<std::size_t> indices(const std::string& name) const {
    const std::vector<double>& table = setup_.tables.at(name);
    return {table.begin(), table.end()};
  }

 private:
  const Setup& setup_;
};

// Takes the entries of an observation one after another, in the reference's order.
class Observation {
 public:
  explicit Observation(Numbers values) : rest_(values) {}

  template <class... Parts> void add(const Parts&... parts) { (put(parts), ...); }

  void require_complete() const {
    if (rest_.size() > 0) throw std::out_of_range("the model is too small for this task");
  }

 private:
  double* take(std::size_t count) {
    if (count > rest_.size()) throw std::out_of_range("the model is too large for this task");
    return std::exchange(rest_, rest_.after(count)).begin();
  }
  void put(double value) { *take(1) = value; }
  void put(Vector vector) { add(vector.x, vector.y, vector.z); }
  void put(Numbers values) { std::copy(values.begin(), values.end(), take(values.size())); }

  Numbers rest_;
};

// It never changes, so threads may use it at once.
class Task {
 public:
  explicit Task(unsigned its_needs) : needs(its_needs) {}
  virtual ~Task() = default;

  // The scene is at the model's own pose.
  virtual void begin(Start& start) const = 0;
  // How long the body is then left to fall, before the episode's clock starts.
  virtual int settling_frames() const { return 0; }
  virtual void observe(const Scene& scene, Observation& observation) const = 0;
  virtual double reward(const Scene& scene) const = 0;

  const unsigned needs;
};

// Each gives null for a name that is not one of its own.
using MakeTask = std::unique_ptr<Task>(const std::string& name, const Settings& settings);
MakeTask make_pole, make_runner, make_reacher, make_swimmer, make_hand;

}  // namespace envbatch::dm_control
