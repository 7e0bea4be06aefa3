#include "transforms/frame_stack.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace envbatch::ENVBATCH_ISA {
namespace {

// The count is a constant because only then do compilers use shuffles.
template <std::size_t Count, class Value, class Convert>
void interleave(std::array<const std::uint8_t*, Count> planes, std::size_t pixels,
                Value* __restrict out, Convert convert) {
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    for (std::size_t index = 0; index < Count; ++index) {
      out[pixel * Count + index] = convert(planes[index][pixel]);
    }
  }
}

}  // namespace

FrameStack::FrameStack(std::vector<std::size_t> extents, std::size_t colours, std::size_t depth,
                       Layout layout, Normalization normalization)
    : shape_(std::move(extents)),
      colours_(colours),
      frames_(std::max<std::size_t>(depth, 1)),
      normalization_(normalization) {
  for (std::size_t extent : shape_) pixels_ *= extent;
  switch (layout) {
    case Layout::kFrames:
      interleaved_ = colours;
      if (depth > 0) shape_.insert(shape_.begin(), depth);
      if (colours > 1) shape_.push_back(colours);
      break;
    case Layout::kChannelsFirst:
      interleaved_ = 1;
      shape_.insert(shape_.begin(), frames_ * colours);
      break;
    case Layout::kChannelsLast:
      interleaved_ = frames_ * colours;
      shape_.push_back(interleaved_);
      break;
  }
}

Column FrameStack::column() const {
  const bool bytes = normalization_ == Normalization::kNone;
  return {"observation", bytes ? type_of<std::uint8_t>() : type_of<float>(), shape_};
}

template <class Value, class Convert>
void FrameStack::write_as(const std::uint8_t* ring, std::size_t newest, Value* out,
                          Convert convert) const {
  const std::size_t planes = frames_ * colours_, pixels = pixels_, count = interleaved_;
  for (std::size_t first = 0; first < planes; first += count, out += count * pixels) {
    const auto plane = [&](std::size_t index) {
      return ring + ((newest + 1) * colours_ + first + index) % planes * pixels;
    };
    switch (count) {
      case 1: interleave<1>({plane(0)}, pixels, out, convert); break;
      case 3: interleave<3>({plane(0), plane(1), plane(2)}, pixels, out, convert); break;
      case 4: interleave<4>({plane(0), plane(1), plane(2), plane(3)}, pixels, out, convert); break;
      default:
        for (std::size_t index = 0; index < count; ++index) {
          const std::uint8_t* values = plane(index);
          for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
            out[pixel * count + index] = convert(values[pixel]);
          }
        }
    }
  }
}

void FrameStack::write(const std::uint8_t* ring, std::size_t newest, void* out) const {
  switch (normalization_) {
    case Normalization::kNone:
      return write_as(ring, newest, static_cast<std::uint8_t*>(out),
                      [](std::uint8_t x) { return x; });
    case Normalization::kUnit:
      return write_as(ring, newest, static_cast<float*>(out), [](float x) { return x / 255; });
    case Normalization::kCentred:
      return write_as(ring, newest, static_cast<float*>(out), [](float x) { return x / 128 - 1; });
  }
}

}  // namespace envbatch::ENVBATCH_ISA
