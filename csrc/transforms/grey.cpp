#include "transforms/grey.hpp"

namespace envbatch::ENVBATCH_ISA {

void to_grey(GreyFormula formula, const std::uint8_t* rgb, std::size_t pixels,
             std::uint8_t* __restrict out) {
  const auto apply = [=](auto grey) {
    for (std::size_t index = 0; index < pixels; ++index) {
      out[index] = grey(rgb[index], rgb[pixels + index], rgb[2 * pixels + index]);
    }
  };
  switch (formula) {
    case GreyFormula::kAle:
      return apply(
          [](int r, int g, int b) { return (2989 * r + 5870 * g + 1140 * b + 5000) / 10000; });
    case GreyFormula::kOpenCv:
      return apply(
          [](int r, int g, int b) { return (9798 * r + 19235 * g + 3735 * b + 16384) >> 15; });
    case GreyFormula::kTruncated:
      // The last bits of the weights decide whether a grey keeps its value or loses 1.
      return apply([](int r, int g, int b) {
        return static_cast<int>(0.299 * r + 0.587 * g + (1 - (0.299 + 0.587)) * b);
      });
    case GreyFormula::kGymnasium:
      return apply([](int r, int g, int b) {
        return static_cast<int>(0.2125 * r + 0.7154 * g + 0.0721 * b);
      });
  }
}

}  // namespace envbatch::ENVBATCH_ISA
