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
    const std::size_t plane_bytes = source_.height * stride, row_bytes = source_.width * channels;
    std::uint8_t* planes = scratch<ImageResizer>(channels * plane_bytes + target_.pixels());
    std::uint8_t* small = planes + channels * plane_bytes;
    for (; count > 0; --count, out += target_.pixels() * channels) {
      for (std::size_t y = 0; y < source_.height; ++y, images += row_bytes) {
        // Most rows of a game's screen repeat the row above.
        const bool repeats =
            channels > 1 && y > 0 && !std::memcmp(images, images - row_bytes, row_bytes);
        for (std::size_t channel = 0; channel < channels; ++channel) {
          std::uint8_t* const row = planes + channel * plane_bytes + y * stride;
          if (repeats) std::memcpy(row, row - stride, stride);
          if (!repeats) gather(images + channel, row);
        }
      }
      for (std::size_t channel = 0; channel < channels; ++channel) {
        resizer_->resize(planes + channel * plane_bytes, channels > 1 ? small : out);
        if (channels > 1) scatter(small, out + channel);
      }
    }
  }

 private:
  // A constant step lets the compiler use shuffles.
  template <class Copy> void with_step(const Copy& copy) const {
    if (channels_ == 1) return copy(std::integral_constant<std::size_t, 1>{});
    if (channels_ == 3) return copy(std::integral_constant<std::size_t, 3>{});
    copy(channels_);
  }

  void gather(const std::uint8_t* from, std::uint8_t* __restrict row) const {
    with_step([=, width = source_.width](auto step) {
      for (std::size_t x = 0; x < width; ++x) row[x] = from[x * step];
    });
  }

  void scatter(const std::uint8_t* plane, std::uint8_t* __restrict to) const {
    with_step([=, pixels = target_.pixels()](auto step) {
      for (std::size_t at = 0; at < pixels; ++at) to[at * step] = plane[at];
    });
  }

  Plane source_, target_;
  std::size_t channels_;
  std::unique_ptr<PlaneResizer> resizer_;
};

}  // namespace

template <GreyFormula Formula>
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
    to_grey(Formula, planes, count, out + first);
  }
}
template void interleaved_to_grey<GreyFormula::kGymnasium>(const std::uint8_t*, std::size_t,
                                                           std::uint8_t*);
template void interleaved_to_grey<GreyFormula::kOpenCv>(const std::uint8_t*, std::size_t,
                                                        std::uint8_t*);

std::unique_ptr<ImageResizer> make_resizer(ImageSizes sizes) {
  return std::make_unique<InterleavedResizer>(sizes);
}

}  // namespace envbatch::ENVBATCH_ISA
