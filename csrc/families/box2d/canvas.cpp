#include "families/box2d/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace envbatch::box2d {
namespace {

constexpr int kCells = Canvas::kShrunk, kChannels = 4 * kCells;
constexpr int kRight = Canvas::kWidth - 1, kBottom = Canvas::kHeight - 1;
constexpr std::uint32_t kIsDetailed = 1U << 31;

// How a line of pixels is divided among the cells, in 14-bit fractions of a pixel. A cell's last
// pixel gives it a share of its value, rounded down, and the next cell the rest.
struct Division {
  static constexpr int kOne = 1 << 14;

  constexpr explicit Division(int pixels) : length(kOne * pixels / kCells) {}
  constexpr int last(int cell) const { return cell < 0 ? -1 : ((cell + 1) * length - 1) / kOne; }
  constexpr int own_share(int cell) const { return (cell + 1) * length - last(cell) * kOne; }
  constexpr int passed_share(int cell) const { return cell < 0 ? 0 : kOne - own_share(cell); }
  constexpr std::uint16_t reciprocal() const { return (1 << 30) / length; }

  int length;
};
constexpr Division kAcross(Canvas::kWidth), kDown(Canvas::kHeight);

struct Columns {
  constexpr Columns() {
    for (int cell = 0; cell < kCells; ++cell) {
      const int first = kAcross.last(cell - 1) + 1, last = kAcross.last(cell);
      first_slot[cell] = 11 - (last - first);
      for (int x = first; x <= last; ++x) cell_of[x] = cell, slot_of[x] = 11 - (last - x);
      for (int channel = 4 * cell; channel < 4 * cell + 4; ++channel) {
        whole_pixels[channel] = last - first;
        own_share[channel] = kAcross.own_share(cell);
        inherited_share[channel] = kAcross.passed_share(cell - 1);
      }
    }
  }

  std::uint8_t cell_of[Canvas::kWidth]{}, slot_of[Canvas::kWidth]{}, first_slot[kCells]{};
  alignas(64) std::uint16_t whole_pixels[kChannels]{}, own_share[kChannels]{},
      inherited_share[kChannels]{};
};
constexpr Columns kColumns;

std::uint16_t high_half(std::uint16_t one, std::uint16_t other) {
  return static_cast<std::uint16_t>(std::uint32_t{one} * other >> 16);
}

std::uint16_t share_of(std::uint16_t level, std::uint16_t share) {
  return high_half(static_cast<std::uint16_t>(level << 2), share);
}

// One bit for each side of the window that a point is beyond.
unsigned sides_beyond(Pixel point) {
  return (point.x < 0) | (point.x > kRight) << 1 | (point.y < 0) << 2 | (point.y > kBottom) << 3;
}

// Cohen and Sutherland's clipping, with gfxdraw's rounding. It may exchange the ends.
bool clip(Pixel& from, Pixel& to) {
  constexpr int kMostCuts = 16;
  for (int cuts = 0; cuts < kMostCuts; ++cuts) {
    const unsigned from_sides = sides_beyond(from), to_sides = sides_beyond(to);
    if ((from_sides | to_sides) == 0) return true;
    if (from_sides & to_sides) return false;
    if (from_sides == 0) std::swap(from, to);
    const int run = to.x - from.x;
    const float slope = run ? static_cast<float>(to.y - from.y) / static_cast<float>(run) : 1;
    if (const int x = std::clamp(from.x, 0, kRight); x != from.x) {
      from = {x, from.y + static_cast<int>(static_cast<float>(x - from.x) * slope)};
    } else {
      const int y = std::clamp(from.y, 0, kBottom);
      from = {from.x + (run ? static_cast<int>(static_cast<float>(y - from.y) / slope) : 0), y};
    }
  }
  return false;
}

// The edges of a polygon that are not level, each from its top down.
class Outline {
 public:
  Outline(const Pixel* corners, std::size_t count) : top_(corners->y), bottom_(corners->y) {
    for (std::size_t index = 0; index < count; ++index) {
      Pixel upper = corners[(index + count - 1) % count], lower = corners[index];
      top_ = std::min(top_, lower.y), bottom_ = std::max(bottom_, lower.y);
      if (upper.y > lower.y) std::swap(upper, lower);
      if (upper.y != lower.y) sides_[count_++] = {upper, lower.x - upper.x, lower.y - upper.y};
    }
  }

  struct Side {
    Pixel top;
    int run, drop;
  };

  int top() const { return top_; }
  int bottom() const { return bottom_; }

  // Calls `fill(y, left, right)` with pairs of what `cross(side, y, ordinal)` gives, in order.
  template <class Cross, class Fill> void scan(const Cross& cross, const Fill& fill) const {
    const int last = std::min(bottom_, kBottom);
    for (int y = std::max(top_, 0); y <= last;) {
      // The same sides cross all the rows down to the next corner. A side has its own last row
      // only at the polygon's bottom.
      std::array<Side, Canvas::kMostCorners> active;
      int count = 0, end = last + 1;
      for (std::size_t index = 0; index < count_; ++index) {
        const Side& side = sides_[index];
        const int stop = side.top.y + side.drop + (side.top.y + side.drop == bottom_);
        if (side.top.y <= y && y < stop) active[count++] = side;
        if (y < stop) end = std::min(end, y < side.top.y ? side.top.y : stop);
      }
      for (; count == 2 && y < end; ++y) {
        const int one = cross(active[0], y, 0), other = cross(active[1], y, 1);
        fill(y, std::min(one, other), std::max(one, other));
      }
      for (std::array<int, Canvas::kMostCorners> places; y < end; ++y) {
        for (int index = 0; index < count; ++index) {
          int at = index;
          const int place = cross(active[index], y, index);
          for (; at > 0 && places[at - 1] > place; --at) places[at] = places[at - 1];
          places[at] = place;
        }
        for (int index = 0; index + 1 < count; index += 2)
          fill(y, places[index], places[index + 1]);
      }
    }
  }

 private:
  std::array<Side, Canvas::kMostCorners> sides_;
  std::size_t count_ = 0;
  int top_, bottom_;
};

}  // namespace

// There is one Detail to spare, for `detail_of` to write to. Few of their pages are ever touched.
Canvas::Canvas()
    : cells_(new std::uint32_t[kHeight * kCells]), details_(new Detail[kHeight * kCells + 1]) {}

void Canvas::clear(Colour colour) {
  std::fill_n(cells_.get(), kHeight * kCells, colour);
  detail_count_ = 0;
}

void Canvas::set_upside_down(bool is_upside_down) {
  first_row_ = cells_.get() + (is_upside_down ? kBottom * kCells : 0);
  row_step_ = is_upside_down ? -kCells : kCells;
}

// Whether a cell has pixels already is as good as random, so no branch depends on it.
inline Canvas::Detail& Canvas::detail_of(std::uint32_t* cells, int column) {
  const std::uint32_t cell = cells[column], count = detail_count_;
  const Four plain = Four{} + static_cast<std::int32_t>(cell);
  Detail& spare = details_[count];
  spare.fours[0] = plain & (Four{0, 1, 2, 3} >= kColumns.first_slot[column]);
  spare.fours[1] = spare.fours[2] = plain;
  const std::uint32_t is_old = cell >> 31, keep = -is_old;
  const std::uint32_t index = (cell & ~kIsDetailed & keep) | (count & ~keep);
  detail_count_ = count + 1 - is_old;
  cells[column] = index | kIsDetailed;
  return details_[index];
}

inline void Canvas::paint_part(std::uint32_t* cells, int column, int from, int to, Colour colour) {
  Detail& detail = detail_of(cells, column);
  for (int part = 0; part < 3; ++part) {
    const Four slots = Four{0, 1, 2, 3} + 4 * part, is_in = (slots > from - 1) & (slots < to + 1);
    detail.fours[part] =
        (is_in & static_cast<std::int32_t>(colour)) | (~is_in & detail.fours[part]);
  }
}

inline void Canvas::span(int y, int from, int to, Colour colour) {
  if (from > to) std::swap(from, to);
  if (to < 0 || from > kRight) return;
  std::uint32_t* const cells = row(y);
  // The cells between these two are covered whole.
  const int left = from > 0 ? kColumns.cell_of[from] : -1;
  const int right = to < kRight ? kColumns.cell_of[to] : kCells;
  if (left == right) {
    return paint_part(cells, left, kColumns.slot_of[from], kColumns.slot_of[to], colour);
  }
  if (left >= 0) paint_part(cells, left, kColumns.slot_of[from], 11, colour);
  if (right < kCells) {
    paint_part(cells, right, kColumns.first_slot[right], kColumns.slot_of[to], colour);
  }
  std::fill(cells + left + 1, cells + right, colour);
}

inline void Canvas::blend(int x, int y, Colour colour, unsigned weight) {
  Colour& pixel = detail_of(row(y), kColumns.cell_of[x]).pixels[kColumns.slot_of[x]];
  const unsigned alpha = 255 * weight >> 8;
  const auto mixed = [&](Colour mask) {
    return ((pixel & mask) * (256 - alpha) + (colour & mask) * alpha) >> 8 & mask;
  };
  pixel = mixed(0xFF00FF) | mixed(0x00FF00);
}

// Wu's line, without its last pixel unless it is level or upright.
void Canvas::smooth_line(Pixel from, Pixel to, Colour colour) {
  if (!clip(from, to)) return;
  if (from.y == to.y) return span(from.y, from.x, to.x, colour);
  span(from.y, from.x, from.x, colour);
  if (from.y > to.y) std::swap(from, to);
  const int drop = to.y - from.y, run = std::abs(to.x - from.x), way = to.x > from.x ? 1 : -1;
  if (run == 0) {
    for (int y = from.y; y <= to.y; ++y) span(y, from.x, from.x, colour);
    return;
  }
  const bool is_steep = drop > run;
  const int length = std::max(drop, run), slope = (std::min(drop, run) << 16) / length;
  for (int along = 1; along < length; ++along) {
    const int aside = along * slope >> 16;
    const unsigned beyond = along * slope >> 8 & 255;
    if (is_steep) {
      blend(from.x + way * aside, from.y + along, colour, 255 - beyond);
      blend(from.x + way * (aside + 1), from.y + along, colour, beyond);
    } else {
      blend(from.x + way * along, from.y + aside, colour, 255 - beyond);
      blend(from.x + way * along, from.y + aside + 1, colour, beyond);
    }
  }
}

void Canvas::smooth_quad(const std::array<Pixel, 4>& corners, Colour colour) {
  unsigned all_beyond = ~0U;
  for (const Pixel corner : corners) all_beyond &= sides_beyond(corner);
  if (all_beyond) return;
  for (std::size_t index = 0; index < 4; ++index) {
    smooth_line(corners[index], corners[(index + 1) % 4], colour);
  }
  // In 16-bit fractions of a pixel.
  const auto cross = [](const Outline::Side& side, int y, int) {
    const std::uint32_t share = (static_cast<std::uint32_t>(y - side.top.y) << 16) / side.drop;
    return static_cast<int>(share * side.run + (static_cast<std::uint32_t>(side.top.x) << 16));
  };
  Outline(corners.data(), 4).scan(cross, [&](int y, std::int64_t left, std::int64_t right) {
    span(y, static_cast<int>((left + 0x8001) >> 16), static_cast<int>((right + 0x7FFF) >> 16),
         colour);
  });
}

void Canvas::polygon(const Pixel* corners, std::size_t count, Colour colour) {
  const Outline outline(corners, count);
  const auto cross = [](const Outline::Side& side, int y, int ordinal) {
    const float offset =
        static_cast<float>(std::int64_t{y - side.top.y} * side.run) / static_cast<float>(side.drop);
    return side.top.x + static_cast<int>(ordinal % 2 ? std::ceil(offset) : std::floor(offset));
  };
  outline.scan(cross, [&](int y, int left, int right) { span(y, left, right, colour); });
  for (std::size_t index = 0; index < count; ++index) {
    const Pixel one = corners[index], other = corners[(index + 1) % count];
    const bool is_left_out =
        outline.top() == outline.bottom() || (outline.top() < one.y && one.y < outline.bottom());
    if (one.y == other.y && is_left_out && one.y >= 0 && one.y <= kBottom) {
      span(one.y, one.x, other.x, colour);
    }
  }
}

void Canvas::write_row(int y, int x, const std::uint8_t* levels, int count) {
  if (y < 0 || y > kBottom) return;
  const int end = std::min(x + count, kWidth);
  for (int at = std::max(x, 0); at < end;) {
    const int column = kColumns.cell_of[at];
    Detail& detail = detail_of(row(y), column);
    for (int slot = kColumns.slot_of[at]; slot < 12 && at < end; ++slot, ++at) {
      detail.pixels[slot] = levels[at - x] * rgb(1, 1, 1);
    }
  }
}

void Canvas::shrink(std::uint8_t* out) const {
  // The first holds the last pixel of the cell before the first, which is nothing.
  alignas(64) std::uint16_t lasts[32 + kChannels]{}, wholes[kChannels], sums[kChannels]{};
  std::uint16_t* const last = lasts + 32;
  for (int y = 0, line = 0; y < kHeight; ++y) {
    const std::uint32_t* const cells = &cells_[y * kCells];
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(cells);
    for (int channel = 0; channel < kChannels; ++channel) {
      last[channel] = bytes[channel];
      wholes[channel] = bytes[channel] * kColumns.whole_pixels[channel];
    }
    std::uint8_t detailed[kCells];
    int count = 0;
    for (int cell = 0; cell < kCells; ++cell) detailed[count] = cell, count += cells[cell] >> 31;
    for (int index = 0; index < count; ++index) {
      const int cell = detailed[index];
      const Detail& detail = details_[cells[cell] & ~kIsDetailed];
      std::uint32_t red_and_blue = 0, green = 0;
      for (const Colour pixel : detail.pixels)
        red_and_blue += pixel & 0xFF00FF, green += pixel & 0xFF00;
      const Colour end = detail.pixels[11];
      last[4 * cell] = end & 255, last[4 * cell + 1] = end >> 8 & 255,
               last[4 * cell + 2] = end >> 16;
      wholes[4 * cell] = (red_and_blue & 0xFFFF) - last[4 * cell];
      wholes[4 * cell + 1] = (green >> 8) - last[4 * cell + 1];
      wholes[4 * cell + 2] = (red_and_blue >> 16) - last[4 * cell + 2];
    }
    const auto level = [&](int channel) {
      return high_half(wholes[channel] + share_of(last[channel], kColumns.own_share[channel]) +
                           share_of(last[channel - 4], kColumns.inherited_share[channel]),
                       kAcross.reciprocal());
    };
    if (y < kDown.last(line)) {
      for (int channel = 0; channel < kChannels; ++channel) sums[channel] += level(channel);
      continue;
    }
    const std::uint16_t own = kDown.own_share(line), passed = kDown.passed_share(line);
    std::uint8_t done[kChannels];
    for (int channel = 0; channel < kChannels; ++channel) {
      const std::uint16_t value = level(channel);
      done[channel] = high_half(sums[channel] + share_of(value, own), kDown.reciprocal());
      sums[channel] = share_of(value, passed);
    }
    for (int cell = 0; cell < kCells; ++cell, out += 3) std::memcpy(out, &done[4 * cell], 3);
    ++line;
  }
}

}  // namespace envbatch::box2d
