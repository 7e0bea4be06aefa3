// Resizes one channel of an image, in integers, so that every instruction set gives the same
// pixels.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "transforms/filters.hpp"
#include "transforms/plane.hpp"

namespace envbatch::ENVBATCH_ISA {

enum class Interpolation {
  kArea,      // within 1 of OpenCV's INTER_AREA
  kBilinear,  // Pillow's BILINEAR
};

class Resizer {
 public:
  static constexpr std::size_t kMostSourceRows = 2048;
  // The target is made in strips of this many columns, which keeps the work in the nearest cache.
  static constexpr std::size_t kColumns = 32;

  Resizer(Plane source, Plane target, Interpolation interpolation);

  // The source's rows are padded() apart, which kBilinear needs to be their width.
  void resize(const std::uint8_t* source, std::uint8_t* target) const;

 private:
  struct alignas(64) Line : std::array<std::uint32_t, kColumns> {};

  struct Strip {
    std::size_t left;
    Line first;                 // the source column of each column's first tap
    std::vector<Line> weights;  // by tap
    // For byte shuffles: where the 16 source bytes start that serve each four columns, and which of
    // them each tap takes. There are no picks if some four columns need more.
    std::array<std::size_t, kColumns / 4> windows;
    std::vector<Line> picks;
  };

  // Rows that repeat are resized once.
  struct DistinctRows {
    std::size_t count;
    const std::uint8_t* starts[kMostSourceRows];
    std::uint16_t index_of[kMostSourceRows];
  };

  Strip plan_strip(const Filter& across, std::size_t left) const;
  void resize_row(const Strip& strip, const std::uint8_t* row, Line& line) const;
  // `Taps` is that of the pass down, or 0 to look it up.
  template <std::size_t Taps>
  void resize_strip(const Strip& strip, const DistinctRows& rows, std::uint8_t* target) const;

  Plane source_, target_;
  // The fractional bits that are dropped after the pass along the rows, and after the one down.
  int across_shift_, down_shift_;
  std::vector<Strip> strips_;
  Filter down_;
  // If there is one, its target is `source_`.
  std::unique_ptr<Resizer> first_pass_;
};

}  // namespace envbatch::ENVBATCH_ISA
