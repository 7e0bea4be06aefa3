// Turns screens of palette indices into frames: colour or grey, pooled and resized.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "families/atari/colours.hpp"
#include "families/atari/options.hpp"
#include "transforms/lookup.hpp"
#include "transforms/resize.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

inline constexpr std::size_t kMostScreenBytes = kMaxScreenRows * kScreenWidth;

// It never changes, so threads may use it at once. A frame is one plane for each colour.
class FrameMaker {
 public:
  using Screen = const std::uint8_t*;

  FrameMaker(const Options& options, const GameFacts& facts);

  Plane size() const { return target_; }
  std::size_t colours() const { return colours_; }
  std::size_t screen_bytes() const { return source_.pixels(); }

  // The two screens may be the same one.
  void make_frame(Screen first, Screen second, std::uint8_t* frame) const;

  // The same in two halves, for a picture that a later screen may brighten. It has `colours()`
  // planes of the screen's size.
  void pool(Screen first, Screen second, std::uint8_t* picture) const;
  void brighten(Screen screen, std::uint8_t* picture) const;
  void resize(const std::uint8_t* picture, std::size_t planes, std::uint8_t* frame) const;

  // The whole screen, with red, green and blue side by side.
  void render(Screen screen, std::uint8_t* image) const;

 private:
  const Lookup& lookup(std::size_t plane) const { return colours_ == 1 ? grey_ : rgb_[plane]; }
  void pool_in_colour(Screen first, Screen second, std::uint8_t* greys) const;

  Order order_;
  GreyFormula formula_;
  std::size_t colours_;
  Plane whole_, source_, target_;
  Lookup grey_;
  std::array<Lookup, 3> rgb_;
  Colours colours_of_screen_;
  std::unique_ptr<PlaneResizer> resizer_;  // none if the size stays
};

}  // namespace envbatch::ENVBATCH_ISA::atari
