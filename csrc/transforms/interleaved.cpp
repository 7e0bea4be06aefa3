#include "transforms/interleaved.hpp"

#include <algorithm>

#include "transforms/grey.hpp"
#include "transforms/resize.hpp"
#include "transforms/scratch.hpp"

namespace envbatch::ENVBATCH_ISA {
namespace {

class InterleavedResizer final : public ImageResizer {
 public:
  explicit InterleavedResizer(ImageSizes sizes)
      : source_{sizes.height, sizes.width},
        target_{sizes.new_height, sizes.new_width},
        channels_(sizes.channels),
        resizer_(PlaneResizer::make(source_, target_, channels_, Interpolation::kArea)) {}

  void resize(const std::uint8_t* images, std::size_t count, std::uint8_t* out) const override {
    const std::size_t stride = padded(source_.width), channels = channels_;
    std::uint8_t* plane = scratch<ImageResizer>(source_.height * stride + target_.pixels());
    std::uint8_t* small = plane + source_.height * stride;
    for (; count > 0;
         --count, images += source_.pixels() * channels, out += target_.pixels() * channels) {
      for (std::size_t channel = 0; channel < channels; ++channel) {
        for (std::size_t y = 0; y < source_.height; ++y) {
          gather(images + y * source_.width * channels + channel, plane + y * stride);
        }
        resizer_->resize(plane, small);
        for (std::size_t at = 0; at < target_.pixels(); ++at)
          out[at * channels + channel] = small[at];
      }
    }
  }

 private:
  void gather(const std::uint8_t* from, std::uint8_t* __restrict row) const {
    const auto copy = [=, width = source_.width](auto step) {
      for (std::size_t x = 0; x < width; ++x) row[x] = from[x * step];
    };
    // A constant step lets the compiler use shuffles.
    if (channels_ == 1) return copy(std::integral_constant<std::size_t, 1>{});
    if (channels_ == 3) return copy(std::integral_constant<std::size_t, 3>{});
    copy(channels_);
  }

  Plane source_, target_;
  std::size_t channels_;
  std::unique_ptr<PlaneResizer> resizer_;
};

}  // namespace

void interleaved_to_grey(const std::uint8_t* rgb, std::size_t pixels, std::uint8_t* out) {
  constexpr std::size_t kAtOnce = 1024;
  std::uint8_t planes[3 * kAtOnce];
  for (std::size_t first = 0; first < pixels; first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, pixels - first);
    const std::uint8_t* from = rgb + 3 * first;
    for (std::size_t at = 0; at < count; ++at) {
      for (std::size_t colour = 0; colour < 3; ++colour)
        planes[colour * count + at] = from[3 * at + colour];
    }
    to_grey(GreyFormula::kGymnasium, planes, count, out + first);
  }
}

std::unique_ptr<ImageResizer> make_resizer(ImageSizes sizes) {
  return std::make_unique<InterleavedResizer>(sizes);
}

}  // namespace envbatch::ENVBATCH_ISA
