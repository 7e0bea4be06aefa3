// How much of each source pixel goes into each resized one, along one axis. The weights carry the
// rounding errors of the library that each filter follows, because those decide pixels.
#pragma once

#include <cstddef>
#include <vector>

namespace envbatch::ENVBATCH_ISA {

// Target pixel i is the sum over taps t of weights[i * taps + t] * source[first[i] + t], which is
// always inside the source. A double holds every kind of weight exactly.
struct Filter {
  std::size_t taps = 0;
  std::vector<std::size_t> first;
  std::vector<double> weights;
};

inline constexpr int kEdgeBlendBits = 11;
inline constexpr int kTriangleBits = 22;

// Whether OpenCV finds that each target pixel covers a whole number of source pixels.
bool is_whole_ratio(std::size_t source, std::size_t target);

// The three filters of OpenCV's INTER_AREA. When both ratios are whole: weights of 1.
Filter block_filter(std::size_t source, std::size_t target);
// When neither axis grows: the share of the target pixel that each source pixel covers, in float32.
Filter area_filter(std::size_t source, std::size_t target);
// When either axis grows: two neighbours at most, in fixed point.
Filter edge_blend_filter(std::size_t source, std::size_t target);

// Pillow's BILINEAR, which widens with the reduction, in fixed point.
Filter triangle_filter(std::size_t source, std::size_t target);

}  // namespace envbatch::ENVBATCH_ISA
