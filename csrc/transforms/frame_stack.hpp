// The latest frames of an env, kept in a ring and written out oldest first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/column.hpp"

namespace envbatch::ENVBATCH_ISA {

enum class Layout {
  kFrames,         // (frames, height, width, colours), without the last axis for one colour
  kChannelsFirst,  // (frames * colours, height, width)
  kChannelsLast,   // (height, width, frames * colours)
};

enum class Normalization {
  kNone,     // uint8
  kUnit,     // float32: x / 255
  kCentred,  // float32: x / 128 - 1
};

// Holds no frames itself, so one serves every env.
class FrameStack {
 public:
  // A frame is `colours` planes of `extents`. A depth of 0 is one frame, with no axis for frames.
  FrameStack(std::vector<std::size_t> extents, std::size_t colours, std::size_t depth,
             Layout layout, Normalization normalization);

  Column column() const;
  std::size_t frames() const { return frames_; }
  std::size_t frame_bytes() const { return colours_ * pixels_; }

  // `out` is one row of column().
  void write(const std::uint8_t* ring, std::size_t newest, void* out) const;

 private:
  template <class Value, class Convert>
  void write_as(const std::uint8_t* ring, std::size_t newest, Value* out, Convert convert) const;

  std::vector<std::size_t> shape_;
  std::size_t pixels_ = 1, colours_, frames_;
  // How many consecutive planes have their values side by side in the output.
  std::size_t interleaved_;
  Normalization normalization_;
};

}  // namespace envbatch::ENVBATCH_ISA
