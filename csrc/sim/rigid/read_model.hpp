// Python writes a model as one list of numbers, with every member in the order of model.hpp.
#pragma once

#include <stdexcept>
#include <type_traits>

#include "sim/rigid/model.hpp"

namespace envbatch::rigid {

class ModelReader {
 public:
  static Model read(const std::vector<double>& numbers) {
    ModelReader reader(numbers);
    Model model;
    reader.all(model.is_flat, model.axes, model.integrator, model.corrects_turns, model.timestep,
               model.density, model.viscosity, model.friction_give, model.dofs, model.source_joints,
               model.source_geoms, model.start, model.links, model.branches, model.joints,
               model.bodies, model.sites, model.sensors, model.geoms, model.pairs, model.limits,
               model.tendons, model.tendon_terms, model.motors, model.motor_terms);
    if (reader.next_ != numbers.size()) throw std::invalid_argument("the model is too long");
    return model;
  }

 private:
  explicit ModelReader(const std::vector<double>& numbers) : numbers_(numbers) {}

  double next() { return numbers_.at(next_++); }
  template <class... Parts> void all(Parts&... parts) { (one(parts), ...); }

  template <class T> std::enable_if_t<std::is_scalar_v<T>> one(T& value) {
    value = static_cast<T>(static_cast<Index>(next()));
  }
  void one(Number& number) {
    number.wide = next();
    number.narrow = static_cast<float>(number.wide);
  }
  template <class T, std::size_t Count> void one(std::array<T, Count>& values) {
    for (T& value : values) one(value);
  }
  template <class T> void one(std::vector<T>& values) {
    values.resize(static_cast<Index>(next()));
    for (T& value : values) one(value);
  }

  void one(Range& it) { all(it.first, it.end); }
  void one(Link& it) {
    all(it.parent, it.joints, it.dofs, it.rails, it.branches, it.is_leaf, it.pairs);
  }
  void one(Joint& it) {
    all(it.kind, it.position, it.dof, it.source, it.offset, it.rest, it.axis, it.zero, it.relaxed,
        it.stored_inertia);
  }
  void one(Body& it) {
    all(it.link, it.root, it.place, it.centre, it.axes, it.principal_axes, it.tree_mass);
  }
  void one(Site& it) { all(it.link, it.place); }
  void one(Sensor& it) {
    all(it.kind, it.address, it.bodies, it.tree_mass, it.place, it.axes, it.radius);
  }
  void one(Geom& it) {
    all(it.shape, it.link, it.body, it.centre, it.axis, it.side, it.radius, it.half_length);
  }
  void one(Softness& it) {
    all(it.margin, it.stiffness, it.damping, it.least, it.span, it.inverse_width, it.midpoint,
        it.below, it.above, it.power, it.power_fraction, it.weight);
  }
  void one(Pair& it) {
    all(it.first, it.second, it.frictions, it.dimensions, it.reach_squared, it.parallel_below,
        it.softness, it.is_felt);
  }
  void one(Limit& it) { all(it.kind, it.of, it.low, it.high, it.softness); }
  void one(Tendon& it) {
    all(it.terms, it.stiffness, it.damping, it.slack_from, it.slack_to, it.pulls);
  }
  void one(TendonTerm& it) { all(it.position, it.dof, it.factor); }
  void one(Motor& it) {
    all(it.least_control, it.most_control, it.gain, it.least_force, it.most_force, it.terms);
  }
  void one(MotorTerm& it) { all(it.gear, it.dof, it.factor); }

  const std::vector<double>& numbers_;
  std::size_t next_ = 0;
};

}  // namespace envbatch::rigid
