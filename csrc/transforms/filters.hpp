// How much of each source pixel goes into each resized one, along one axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace envbatch::ENVBATCH_ISA {

// Target pixel i is the sum over taps t of weights[i * taps + t] * source[first[i] + t], which is
// always inside the source. The weights are in fixed point, with the `bits` that were asked for.
struct Filter {
  std::size_t taps = 0;
  std::vector<std::size_t> first;
  std::vector<std::uint32_t> weights;
};

// The mean of what the target pixel covers: OpenCV's INTER_AREA when neither axis grows.
Filter area_filter(std::size_t source, std::size_t target, int bits);
// What INTER_AREA uses on both axes when either grows. It blends two pixels at most.
Filter edge_blend_filter(std::size_t source, std::size_t target, int bits);
// Pillow's BILINEAR, which widens with the reduction.
Filter triangle_filter(std::size_t source, std::size_t target, int bits);

}  // namespace envbatch::ENVBATCH_ISA
