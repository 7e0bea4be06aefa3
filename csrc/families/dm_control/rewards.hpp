// The suite's rewards are 1 within some bounds, and fall off outside them (Tassa et al., 2018).
#pragma once

#include <cmath>
#include <limits>

#include "families/dm_control/scene.hpp"

namespace envbatch::dm_control {

struct Bounds {
  double low = 0, high = 0;

  bool include(double value) const { return low <= value && value <= high; }
  double miss(double value) const {
    return include(value) ? 0 : value < low ? low - value : value - high;
  }
};

inline Bounds at_least(double low) { return {low, std::numeric_limits<double>::infinity()}; }

// Each of these is 1 for no miss. This one is 0.1 for a miss of `margin`, and so is the next.
inline double bell(double miss, double margin) {
  constexpr double kLogOfATenth = -2.302585092994046;
  return miss == 0 ? 1 : std::exp(kLogOfATenth * (miss / margin) * (miss / margin));
}
inline double long_tail(double miss, double margin) {
  return 1 / (9 * (miss / margin) * (miss / margin) + 1);
}
// It falls in a straight line to 0, and has lost `fall` at the margin.
inline double ramp(double miss, double margin, double fall = 1) {
  const double lost = miss / margin * fall;
  return std::abs(lost) < 1 ? 1 - lost : 0;
}

// From 1 with the motors off, to 0.8 with all at full force.
inline double thrift(Numbers controls) {
  const auto spared = [](double each) { return std::abs(each) < 1 ? 1 - each * each : 0; };
  return (mujoco::sum(controls, spared) / controls.size() + 4) / 5;
}

}  // namespace envbatch::dm_control
