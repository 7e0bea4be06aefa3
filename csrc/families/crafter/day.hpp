// The cycle of day and night.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/libm.hpp"

namespace envbatch::crafter {

inline double daylight_at(std::int64_t steps) {
  constexpr double kPi = 3.141592653589793, kStepsADay = 300;
  const double days = static_cast<double>(steps) / kStepsADay;
  return 1 - std::pow(std::abs(libm::cosine(kPi * (days - std::floor(days) + 0.3))), 3);
}

inline bool is_night(double daylight) { return daylight < 0.5; }

}  // namespace envbatch::crafter
