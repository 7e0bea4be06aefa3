// A window of 1000 by 800 pixels that is only ever seen shrunk to 96 by 96, with the pixels that
// pygame's drawing and `smoothscale` give.
//
// Shrinking first averages each row's pixels in cells of ten or eleven. Most cells have one colour,
// so that is all that they store, and a cell gets pixels of its own only once an edge crosses it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace envbatch::box2d {

// Red is the lowest byte, and the highest is 0.
using Colour = std::uint32_t;

constexpr Colour rgb(unsigned red, unsigned green, unsigned blue) {
  return (red & 255) | (green & 255) << 8 | (blue & 255) << 16;
}

struct Pixel {
  int x, y;
};

class Canvas {
 public:
  static constexpr int kWidth = 1000, kHeight = 800, kShrunk = 96;
  static constexpr std::size_t kMostCorners = 16;

  Canvas();

  void clear(Colour colour);
  // Whether y counts from the bottom row in what is drawn next, as if the window were then flipped.
  // So many rows, from 0 on, are going to be painted over, and need not be drawn.
  void set_upside_down(bool is_upside_down, int hidden_rows = 0);

  // Coordinates must fit in 16 bits.

  // `gfxdraw.aapolygon` and then `gfxdraw.filled_polygon`.
  void smooth_quad(const std::array<Pixel, 4>& corners, Colour colour);
  // `draw.polygon`
  void polygon(const Pixel* corners, std::size_t count, Colour colour);
  // Grey levels, from x on.
  void write_row(int y, int x, const std::uint8_t* levels, int count);

  // Rows of red, green and blue.
  void shrink(std::uint8_t* out) const;
  // The same, compiled again. Nothing else here gains enough to be worth that.
  void shrink_with_avx2(std::uint8_t* out) const;

 private:
  using Four = std::int32_t __attribute__((vector_size(16), may_alias));
  // A cell's pixels are the last ten or eleven of these twelve.
  union Detail {
    Four fours[3];
    Colour pixels[12];
  };

  // What the quad that is being drawn has filled of a row.
  struct Covered {
    int first;
    unsigned count;
  };

  static std::uint64_t excess_of(const Detail& detail, int column);
  std::uint32_t* row(int y) const { return first_row_ + y * row_step_; }
  Detail& detail_of(std::uint32_t* cells, int column);
  void paint_part(std::uint32_t* cells, int column, int from, int to, Colour colour);
  void span(int y, int from, int to, Colour colour);
  void blend(int x, int y, Colour colour, unsigned weight);
  void smooth_line(Pixel from, Pixel to, Colour colour);

  // A colour, or kIsDetailed and the number of a Detail.
  const std::unique_ptr<std::uint32_t[]> cells_;
  const std::unique_ptr<Detail[]> details_;
  // As variables, they keep the compiler to one instruction for the high half of a product.
  const std::array<std::uint16_t, 2> reciprocals_;
  std::array<Covered, kHeight> covered_{};
  std::size_t detail_count_ = 0;
  int hidden_rows_ = 0;
  std::uint32_t* first_row_ = nullptr;
  std::ptrdiff_t row_step_ = 0;
};

}  // namespace envbatch::box2d
