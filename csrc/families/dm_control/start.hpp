// What tasks make their first states with. Chaos would blow up a difference in the last bit, so
// the draws and their arithmetic are the reference's exactly.
#pragma once

#include "core/random_state.hpp"
#include "families/dm_control/simulation.hpp"

namespace envbatch::dm_control {

inline constexpr double kPi = 3.141592653589793;

// NumPy's own loops, whose rounding depends on the processor and on its BLAS.
class NumpyMaths {
 public:
  explicit NumpyMaths(const Setup& setup) : dot_(setup, "vecdot"), arctan2_(setup, "arctan2") {}

  void normalise(Numbers values) const {
    const double length = std::sqrt(dot_(values.begin(), values.begin(), values.size()));
    for (double& value : values) value /= length;
  }
  double arctan2(double y, double x) const { return arctan2_(&y, &x, 1); }

 private:
  // That of a ufunc with two inputs and one output, all float64.
  struct Loop {
    Loop(const Setup& setup, const char* name)
        : function(reinterpret_cast<Function>(setup.borrowed.at(name).at(0).address)),
          data(reinterpret_cast<void*>(setup.borrowed.at(name).at(1).address)) {}

    double operator()(double* first, double* second, std::size_t count) const {
      double result;
      void* arrays[] = {first, second, &result};
      const std::intptr_t sizes[] = {1, static_cast<std::intptr_t>(count)};
      constexpr std::intptr_t kStrides[] = {0, 0, 0, sizeof(double), sizeof(double)};
      function(arrays, sizes, kStrides, data);
      return result;
    }

    using Function = void (*)(void**, const std::intptr_t*, const std::intptr_t*, void*);
    Function function;
    void* data;
  };

  const Loop dot_, arctan2_;
};

struct Joint {
  enum Kind { kFree, kBall, kSlide, kHinge };

  Kind kind;
  std::size_t position, dof;
  bool is_limited;
  double low, high;
};

inline std::vector<Joint> joints_of(const Setup& setup) {
  const std::vector<double>& table = setup.tables.at("joints");
  std::vector<Joint> joints;
  for (std::size_t at = 0; at + 6 <= table.size(); at += 6) {
    const auto whole = [&](std::size_t column) { return std::size_t(table[at + column]); };
    joints.push_back({static_cast<Joint::Kind>(whole(0)), whole(1), whole(2), whole(3) != 0,
                      table[at + 4], table[at + 5]});
  }
  return joints;
}

struct Start {
  double uniform(double low, double high) { return random.uniform(low, high); }
  double normal() { return random.standard_normal(); }
  double angle() { return uniform(-kPi, kPi); }

  // Any orientation is as likely as any other.
  void turn(Numbers quaternion) {
    for (double& value : quaternion) value = normal();
    maths.normalise(quaternion);
  }

  // Each joint that has limits or turns is put anywhere.
  void scatter_joints() {
    for (const Joint& joint : joints) {
      if (joint.kind == Joint::kBall) throw std::invalid_argument("its model has a ball joint");
      if (joint.kind == Joint::kFree) {
        const Numbers quaternion = scene.qpos.after(joint.position + 3).first(4);
        for (double& value : quaternion) value = random.random();
        maths.normalise(quaternion);
      } else if (joint.is_limited || joint.kind == Joint::kHinge) {
        scene.qpos[joint.position] = joint.is_limited ? uniform(joint.low, joint.high) : angle();
      }
    }
  }

  template <class Draw> void until_nothing_touches(const Draw& draw) {
    // Where the reference would go on for ever, as with a restored generator of zeros.
    constexpr int kMostTries = 10'000;
    for (int tries = 0; tries < kMostTries; ++tries) {
      draw();
      scene.pose();
      if (!scene.has_contacts()) return;
    }
    throw std::runtime_error("it found no start in which nothing touches");
  }

  Simulation& scene;
  RandomState& random;
  const std::vector<Joint>& joints;
  const NumpyMaths& maths;
};

}  // namespace envbatch::dm_control
