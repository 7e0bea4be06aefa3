// Turns a screen of palette indices into red, green and blue side by side.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "families/atari/palette.hpp"
#include "sim/atari2600/display.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

class Colours {
 public:
  explicit Colours(bool pal) {
    for (int channel = 0; channel < 3; ++channel) {
      const Lookup::Table values = palette_channel(pal, channel);
      for (std::size_t index = 0; index < values.size(); ++index) {
        for (std::size_t at = channel; at < sizeof(Run); at += 3) runs_[index][at] = values[index];
      }
    }
  }

  void paint(const std::uint8_t* screen, std::size_t rows, std::uint8_t* out) const {
    for (std::size_t y = 0; y < rows; ++y, screen += kScreenWidth, out += kRowBytes) {
      if (y > 0 && same_row(screen, screen - kScreenWidth, kScreenWidth)) {
        std::memcpy(out, out - kRowBytes, kRowBytes);
        continue;
      }
      for (std::size_t x = 0; x < kScreenWidth; x += kRunPixels) paint_run(screen + x, out + 3 * x);
    }
  }

 private:
  static constexpr std::size_t kRowBytes = 3 * kScreenWidth, kRunPixels = 8;
  using Run = std::array<std::uint8_t, 3 * kRunPixels>;

  void paint_run(const std::uint8_t* indices, std::uint8_t* out) const {
    std::uint64_t all;
    std::memcpy(&all, indices, sizeof all);
    // Much of a screen is background.
    if (all == indices[0] * 0x0101010101010101U) {
      std::memcpy(out, &runs_[indices[0]], sizeof(Run));
      return;
    }
    // Each of these writes a byte too many, which the next overwrites.
    for (std::size_t x = 0; x + 1 < kRunPixels; ++x)
      std::memcpy(out + 3 * x, &runs_[indices[x]], 4);
    std::memcpy(out + sizeof(Run) - 3, &runs_[indices[kRunPixels - 1]], 3);
  }

  std::array<Run, 256> runs_;
};

}  // namespace envbatch::ENVBATCH_ISA::atari
