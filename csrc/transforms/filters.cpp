#include "transforms/filters.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace envbatch::ENVBATCH_ISA {
namespace {

// The weights of consecutive source pixels in one target pixel.
struct Run {
  std::size_t first;
  std::vector<double> weights;
};

// Pads the runs with zeros, which change no sum, to the length of the longest.
template <class RunOf> Filter tabulate(std::size_t source, std::size_t target, RunOf run_of) {
  Filter filter;
  std::vector<Run> runs;
  for (std::size_t to = 0; to < target; ++to) {
    auto& [first, weights] = runs.emplace_back(run_of(static_cast<double>(to)));
    for (; weights.size() > 1 && weights.front() == 0; ++first) weights.erase(weights.begin());
    while (weights.size() > 1 && weights.back() == 0) weights.pop_back();
    filter.taps = std::max(filter.taps, weights.size());
  }
  filter.weights.resize(target * filter.taps);
  double* row = filter.weights.data();
  for (const auto& [first, weights] : runs) {
    filter.first.push_back(std::min(first, source - filter.taps));
    std::copy(weights.begin(), weights.end(), row + (first - filter.first.back()));
    row += filter.taps;
  }
  return filter;
}

// Source pixels to a target pixel. OpenCV inverts the opposite ratio, and so rounds twice.
double opencv_step(std::size_t source, std::size_t target) {
  return 1 / (static_cast<double>(target) / source);
}

}  // namespace

bool is_whole_ratio(std::size_t source, std::size_t target) {
  const double step = opencv_step(source, target);
  return std::abs(step - std::round(step)) < std::numeric_limits<double>::epsilon();
}

Filter block_filter(std::size_t source, std::size_t target) {
  const std::size_t side = source / target;
  return tabulate(source, target, [=](double to) {
    return Run{static_cast<std::size_t>(to) * side, std::vector<double>(side, 1)};
  });
}

Filter area_filter(std::size_t source, std::size_t target) {
  constexpr double kLeastOverlap = 0.001;
  const double step = opencv_step(source, target);
  return tabulate(source, target, [=](double to) {
    const double begin = to * step, end = begin + step, length = std::min(step, source - begin);
    Run run{static_cast<std::size_t>(begin), {}};
    for (std::size_t pixel = run.first; pixel < source && pixel < end; ++pixel) {
      const double overlap = std::min(end, pixel + 1.0) - std::max<double>(begin, pixel);
      run.weights.push_back(overlap > kLeastOverlap ? static_cast<float>(overlap / length) : 0);
    }
    return run;
  });
}

Filter edge_blend_filter(std::size_t source, std::size_t target) {
  const double growth = static_cast<double>(target) / source, step = opencv_step(source, target);
  const auto fixed = [](float share) { return std::nearbyint(std::ldexp(share, kEdgeBlendBits)); };
  return tabulate(source, target, [=](double to) {
    const auto left = static_cast<std::size_t>(to * step);
    if (left + 1 >= source) return Run{source - 1, {fixed(1)}};
    const auto overhang = static_cast<float>(to + 1 - (left + 1) * growth);
    const float right_share = overhang > 0 ? overhang - std::floor(overhang) : 0;
    return Run{left, {fixed(1 - right_share), fixed(right_share)}};
  });
}

Filter triangle_filter(std::size_t source, std::size_t target) {
  const double step = static_cast<double>(source) / target, reach = std::max(step, 1.0);
  return tabulate(source, target, [=](double to) {
    const double centre = (to + 0.5) * step;
    Run run{static_cast<std::size_t>(std::max(centre - reach, 0.0)), {}};
    for (std::size_t pixel = run.first; pixel < source && pixel < centre + reach; ++pixel) {
      run.weights.push_back(std::max(1 - std::abs((pixel - centre + 0.5) * (1 / reach)), 0.0));
    }
    const double total = std::accumulate(run.weights.begin(), run.weights.end(), 0.0);
    for (double& weight : run.weights)
      weight = std::round(std::ldexp(weight / total, kTriangleBits));
    return run;
  });
}

}  // namespace envbatch::ENVBATCH_ISA
