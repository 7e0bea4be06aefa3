// Resizes one channel of an image, to the very pixels of OpenCV or Pillow on every instruction set.
#pragma once

#include <cstdint>
#include <memory>

#include "transforms/plane.hpp"

namespace envbatch::ENVBATCH_ISA {

enum class Interpolation {
  kArea,      // OpenCV's INTER_AREA
  kBilinear,  // Pillow's BILINEAR
};

// It never changes, so threads may use it at once.
class PlaneResizer {
 public:
  // `channels` counts those of the whole image, on which OpenCV's rounding depends.
  static std::unique_ptr<PlaneResizer> make(Plane source, Plane target, std::size_t channels,
                                            Interpolation interpolation);

  virtual ~PlaneResizer() = default;
  // The source's rows are padded() apart, which kBilinear needs to be their width.
  virtual void resize(const std::uint8_t* source, std::uint8_t* target) const = 0;
};

}  // namespace envbatch::ENVBATCH_ISA
