#include "families/minigrid/sight.hpp"

#include <algorithm>
#include <cstring>

namespace envbatch::minigrid {
namespace {

using Bits = std::uint64_t;

// Light spreads sideways through the clear cells of a row, and on to the three cells beyond each.
struct RowOfLight {
  Bits seen, onward;
};

RowOfLight shine(Bits lit, Bits clear) {
  for (;;) {
    const Bits passing = lit & clear, onward = passing | passing << 1 | passing >> 1;
    if ((lit | onward) == lit) return {lit, onward};
    lit |= onward;
  }
}

// The usual view is 7 cells wide. So a row of cells is one word, and so is a bit for every cell,
// with a byte for each row. Nothing in it branches on where the agent is or on what it faces.
class UsualView {
 public:
  static constexpr int kSize = 7;

  UsualView() {
    for (int bits = 0; bits < 128; ++bits) {
      for (int at = 0; at < kSize; ++at) bytes_[bits] |= bits >> at & 1 ? Bits{0xFF} << 8 * at : 0;
      for (int clear = 0; clear < 128; ++clear) {
        const RowOfLight light = shine(bits, clear);
        light_[clear][bits] = {std::uint8_t(light.seen & 127), std::uint8_t(light.onward & 127)};
      }
    }
    World world;
    world.move_to({0, 0});
    for (int& direction = world.direction; direction < 4; ++direction) {
      const Point far = seen_at(world, kSize, 0, 0), near = seen_at(world, kSize, 6, 6);
      const Point corner = corners_[direction] = {std::min(far.x, near.x), std::min(far.y, near.y)};
      for (int cell = 0; cell < kSize * kSize; ++cell) {
        const Point point = seen_at(world, kSize, cell / kSize, cell % kSize) - corner;
        order_[direction][cell] = static_cast<std::uint8_t>(8 * point.y + point.x);
      }
    }
  }

  void write_image(const World& world, std::uint8_t* __restrict image) const {
    constexpr int kAgent = kSize / 2 * kSize + kSize - 1, kLast = kSize * kSize - 1;
    // The window is the part of the grid that the view covers, before it is turned.
    Bits window[kSize];
    read_window(world, window);
    if (!world.sees_through_walls) hide(window, world.direction);

    const auto* const cells = reinterpret_cast<const Cell*>(window);
    const auto& order = order_[world.direction];
    // Each cell overwrites the spare byte of the one before.
#pragma GCC unroll 48
    for (int cell = 0; cell < kLast; ++cell) {
      std::memcpy(image + 3 * cell, &kShown[cell == kAgent ? world.carrying : cells[order[cell]]],
                  4);
    }
    std::memcpy(image + 3 * kLast, &kShown[cells[order[kLast]]], 3);
  }

 private:
  static constexpr Bits kEveryByte = 0x0101010101010101;

  // Which of the 7 places from `first` on lie between 0 and `size`.
  static unsigned inside(int first, int size) {
    return (127u << std::max(-first, 0)) & ~(~0u << std::min(size - first, kSize));
  }

  void read_window(const World& world, Bits* window) const {
    const Point corner = world.agent() + corners_[world.direction];
    const Bits columns = bytes_[inside(corner.x, world.width)];
    const Bits rows = inside(corner.y, world.height);
    const Cell* const first = world.cells.data() + World::kMargin + corner.x;
#pragma GCC unroll 7
    for (int row = 0; row < kSize; ++row) {
      const Bits is_inside = -(rows >> row & 1), kept = columns & is_inside;
      Bits cells;
      std::memcpy(&cells, first + (static_cast<Bits>((corner.y + row) * world.width) & is_inside),
                  8);
      window[row] = (cells & kept) | (kGreyWall * kEveryByte & ~kept);
    }
  }

  static Bits transposed(Bits bits) {
    const auto swap = [&bits](Bits mask, int distance) {
      const Bits moved = (bits ^ bits >> distance) & mask;
      bits ^= moved | moved << distance;
    };
    swap(0x00AA00AA00AA00AA, 7), swap(0x0000CCCC0000CCCC, 14), swap(0x00000000F0F0F0F0, 28);
    return bits;
  }
  static Bits upside_down(Bits bits) { return __builtin_bswap64(bits) >> 8; }
  static Bits either(bool takes_first, Bits first, Bits second) {
    return second ^ ((first ^ second) & -Bits{takes_first});
  }

  // Light treats left and right alike, so it is enough that the rows go away from the agent.
  void hide(Bits* window, int direction) const {
    Bits clear = 0, seen = 0;
#pragma GCC unroll 7
    for (int row = 0; row < kSize; ++row) {
      // The product gathers the top bits of the bytes.
      clear |= (~window[row] >> 7 & kEveryByte) * 0x0102040810204080 >> 56 << 8 * row;
    }
    const bool is_across = direction % 2 == 0, is_backwards = direction >= kWest;
    clear = either(is_across, transposed(clear), clear);
    clear = either(is_backwards, upside_down(clear), clear);
    std::uint8_t lit = 1 << kSize / 2;
#pragma GCC unroll 7
    for (int row = 0; row < kSize; ++row) {
      const auto& light = light_[clear >> 8 * row & 127][lit];
      seen |= Bits{light[0]} << 8 * row;
      lit = light[1];
    }
    seen = either(is_backwards, upside_down(seen), seen);
    seen = either(is_across, transposed(seen), seen);
#pragma GCC unroll 7
    for (int row = 0; row < kSize; ++row) window[row] &= bytes_[seen >> 8 * row & 127];
  }

  // A byte of ones for each bit.
  Bits bytes_[128]{};
  // `shine`, by the clear cells and the lit ones.
  std::array<std::uint8_t, 2> light_[128][128];
  // By direction: the window's corner from the agent, and its byte for each cell of the view.
  Point corners_[4];
  std::uint8_t order_[4][kSize * kSize];
};

}  // namespace

void look(const World& world, int size, Cell* view) {
  Bits lit = Bits{1} << size / 2;
  for (int row = size - 1; row >= 0; --row) {
    Bits clear = 0;
    for (int column = 0; column < size; ++column) {
      const Point point = seen_at(world, size, column, row);
      const Cell cell = view[column * size + row] = world.has(point) ? world.at(point) : kGreyWall;
      clear |= Bits{!is_among(cell, kOpaque)} << column;
    }
    if (world.sees_through_walls) continue;
    const RowOfLight light = shine(lit, clear);
    for (int column = 0; column < size; ++column) {
      view[column * size + row] *= light.seen >> column & 1;
    }
    lit = light.onward;
  }
  view[size / 2 * size + size - 1] = world.carrying;
}

void write_image(const World& world, int size, std::uint8_t* image) {
  if (size == UsualView::kSize && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
    static const UsualView usual;
    return usual.write_image(world, image);
  }
  Cell view[kWidestView * kWidestView];
  look(world, size, view);
  for (int cell = 0; cell < size * size; ++cell) {
    std::memcpy(image + 3 * cell, &kShown[view[cell]], 3);
  }
}

}  // namespace envbatch::minigrid
