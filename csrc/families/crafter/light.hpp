// What the hour and sleep do to colours. Each step rounds as NumPy's or Pillow's does, and the
// loops are plain so that the compiler vectorises them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "families/crafter/draws.hpp"
#include "families/crafter/kernels.hpp"

namespace envbatch::ENVBATCH_ISA::crafter_kernels {

using namespace crafter;

struct Colour {
  static Colour of(Pixel pixel) {
    return {static_cast<int>(pixel & 255), static_cast<int>(pixel >> 8 & 255),
            static_cast<int>(pixel >> 16 & 255)};
  }
  Pixel pixel() const { return static_cast<Pixel>(red | green << 8 | blue << 16); }
  // By the weights of ITU-R 601, in 16 bits.
  int grey() const { return (red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16; }

  int red, green, blue;
};

// Mixes a colour with a dark one, which is `source` with 40% of its saturation, half tinted blue.
inline Colour dimmed(Colour colour, Colour source, double daylight) {
  const int grey = 3 * source.grey();
  const auto mix = [&](int own, int of_source, int tint) {
    const int faded = (grey + 2 * of_source) * 13108 >> 16;  // a fifth of it
    return static_cast<int>(daylight * own + (1 - daylight) * 0.5 * (faded + tint));
  };
  return {mix(colour.red, source.red, 0), mix(colour.green, source.green, 16),
          mix(colour.blue, source.blue, 64)};
}

inline void light_by_day(const Pixel* __restrict from, Pixel* __restrict to, std::size_t count,
                         double daylight) {
  for (std::size_t at = 0; at < count; ++at) {
    const Colour colour = Colour::of(from[at]);
    to[at] = dimmed(colour, colour, daylight).pixel();
  }
}

// Each pixel has a grain of noise from two words, which shows most where the vignette is strong.
inline void light_by_night(Pixel* __restrict pixels, const std::uint32_t* __restrict words,
                           const double* __restrict vignette, std::size_t count, double daylight) {
  const double darkness = 2 * (0.5 - daylight);
  for (std::size_t at = 0; at < count; ++at) {
    const double share = darkness * vignette[at];
    const double grain = share * (32 + 95 * Draws::fraction(words[2 * at], words[2 * at + 1]));
    const auto grainy = [&](int own) { return static_cast<int>((1 - share) * own + grain); };
    const Colour colour = Colour::of(pixels[at]);
    const Colour source{grainy(colour.red), grainy(colour.green), grainy(colour.blue)};
    pixels[at] = dimmed(colour, source, daylight).pixel();
  }
}

inline void close_eyes(Pixel* pixels, std::size_t count) {
  for (std::size_t at = 0; at < count; ++at) {
    const int half = Colour::of(pixels[at]).grey() >> 1;
    pixels[at] = Colour{half, half, half + 8}.pixel();
  }
}

}  // namespace envbatch::ENVBATCH_ISA::crafter_kernels
