#include "transforms/filters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace envbatch::ENVBATCH_ISA {
namespace {

// `share(to, from)` is proportional to the weight of source pixel `from` in target pixel `to`.
template <class Share>
Filter tabulate(std::size_t source, std::size_t target, int bits, Share share) {
  Filter filter;
  std::vector<double> shares(target * source);
  for (std::size_t to = 0; to < target; ++to) {
    std::size_t first = source, last = 0;
    for (std::size_t from = 0; from < source; ++from) {
      shares[to * source + from] = std::max(0.0, share(to, from));
      if (shares[to * source + from] > 0) first = std::min(first, last = from);
    }
    filter.first.push_back(first);
    filter.taps = std::max(filter.taps, last + 1 - first);
  }

  for (std::size_t to = 0; to < target; ++to) {
    filter.first[to] = std::min(filter.first[to], source - filter.taps);
    const double* used = &shares[to * source + filter.first[to]];
    const double total = std::accumulate(used, used + filter.taps, 0.0);
    for (std::size_t tap = 0; tap < filter.taps; ++tap) {
      filter.weights.push_back(std::lround(std::ldexp(used[tap] / total, bits)));
    }
  }
  return filter;
}

}  // namespace

Filter area_filter(std::size_t source, std::size_t target, int bits) {
  // Lengths are in units that make both kinds of pixel whole numbers.
  return tabulate(source, target, bits, [=](double to, double from) {
    return std::min((to + 1) * source, (from + 1) * target) - std::max(to * source, from * target);
  });
}

Filter edge_blend_filter(std::size_t source, std::size_t target, int bits) {
  // OpenCV's rounding errors decide which pixel is on the left, so these are its operations.
  const double growth = static_cast<double>(target) / source;
  const double step = 1 / growth;
  return tabulate(source, target, bits, [=](double to, double from) {
    const double left = std::floor(to * step);
    const float overhang = static_cast<float>(to + 1 - (left + 1) * growth);
    const double right_share = overhang > 0 ? overhang - std::floor(overhang) : 0;
    return from == left ? 1 - right_share : from == left + 1 ? right_share : 0;
  });
}

Filter triangle_filter(std::size_t source, std::size_t target, int bits) {
  const double step = static_cast<double>(source) / target;
  const double slope = 1 / std::max(step, 1.0);
  return tabulate(source, target, bits, [=](double to, double from) {
    return 1 - std::abs((from - (to + 0.5) * step + 0.5) * slope);
  });
}

}  // namespace envbatch::ENVBATCH_ISA
