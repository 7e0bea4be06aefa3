// Colour to grey. The libraries weigh the channels nearly alike, and round differently.
#pragma once

#include <cstddef>
#include <cstdint>

namespace envbatch::ENVBATCH_ISA {

enum class GreyFormula {
  kAle,
  kOpenCv,
  kTruncated,  // NumPy's sum in float64, cast to uint8
  kGymnasium,  // the same, with GrayscaleObservation's weights
};

// `rgb` holds three planes of `pixels` each.
void to_grey(GreyFormula formula, const std::uint8_t* rgb, std::size_t pixels, std::uint8_t* out);

}  // namespace envbatch::ENVBATCH_ISA
