#include "families/box2d/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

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

// From its element 12 - n on, this is a mask of a Detail's pixels from the nth on.
constexpr std::int32_t kRamp[24] = {0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,
                                    -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

// The last store overlaps the others, which saves a loop whose length cannot be foreseen.
inline void fill_cells(std::uint32_t* first, int count, Colour colour) {
  const std::array<Colour, 4> four{colour, colour, colour, colour};
  if (count < 4) {
    if (count > 0) first[0] = first[count / 2] = first[count - 1] = colour;
    return;
  }
  if (count <= 8) {
    std::memcpy(first, &four, sizeof four), std::memcpy(first + count - 4, &four, sizeof four);
    return;
  }
  const std::array<Colour, 8> eight{colour, colour, colour, colour, colour, colour, colour, colour};
  for (int index = 0; index < count - 8; index += 8)
    std::memcpy(first + index, &eight, sizeof eight);
  std::memcpy(first + count - 8, &eight, sizeof eight);
}

// A bit for each of 32 cells, which is set if it has a Detail.
inline std::uint32_t detailed_among(const std::uint32_t* cells) {
  std::uint32_t bits = 0;
#if defined(__SSE2__)
  for (int index = 0; index < 32; index += 4) {
    const auto four = _mm_movemask_ps(_mm_loadu_ps(reinterpret_cast<const float*>(cells + index)));
    bits |= static_cast<std::uint32_t>(four) << index;
  }
#else
  for (int index = 0; index < 32; ++index) bits |= cells[index] >> 31 << index;
#endif
  return bits;
}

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

// Few of the details' pages are ever touched.
Canvas::Canvas()
    : cells_(new std::uint32_t[kHeight * kCells]),
      details_(new Detail[kHeight * kCells]),
      reciprocals_{kAcross.reciprocal(), kDown.reciprocal()} {}

void Canvas::clear(Colour colour) {
  std::fill_n(cells_.get(), kHeight * kCells, colour);
  detail_count_ = 0;
}

void Canvas::set_upside_down(bool is_upside_down, int hidden_rows) {
  hidden_rows_ = hidden_rows;
  first_row_ = cells_.get() + (is_upside_down ? kBottom * kCells : 0);
  row_step_ = is_upside_down ? -kCells : kCells;
}

inline Canvas::Detail& Canvas::detail_of(std::uint32_t* cells, int column) {
  const std::uint32_t cell = cells[column];
  if (cell & kIsDetailed) return details_[cell - kIsDetailed];
  const Four plain = Four{} + static_cast<std::int32_t>(cell);
  cells[column] = detail_count_ | kIsDetailed;
  Detail& detail = details_[detail_count_++];
  detail.fours[0] = detail.fours[1] = detail.fours[2] = plain;
  return detail;
}

inline void Canvas::paint_part(std::uint32_t* cells, int column, int from, int to, Colour colour) {
  if (cells[column] == colour) return;
  Detail& detail = detail_of(cells, column);
  for (int part = 0; part < 3; ++part) {
    Four from_on, past_end;
    std::memcpy(&from_on, &kRamp[12 - from + 4 * part], sizeof from_on);
    std::memcpy(&past_end, &kRamp[11 - to + 4 * part], sizeof past_end);
    Four& pixels = detail.fours[part];
    pixels ^= (pixels ^ static_cast<std::int32_t>(colour)) & from_on & ~past_end;
  }
}

void Canvas::span(int y, int from, int to, Colour colour) {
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
    paint_part(cells, right, 0, kColumns.slot_of[to], colour);
  }
  fill_cells(cells + left + 1, right - left - 1, colour);
}

inline void Canvas::blend(int x, int y, Colour colour, unsigned weight) {
  std::uint32_t* const cells = row(y);
  const int column = kColumns.cell_of[x];
  if (cells[column] == colour) return;
  Colour& pixel = detail_of(cells, column).pixels[kColumns.slot_of[x]];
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
  const int length = std::max(drop, run), slope = (std::min(drop, run) << 16) / length;
  const auto pair_at = [slope](int along) {
    return std::pair(along * slope >> 16, along * slope >> 8 & 255);
  };
  const auto plot = [&](int x, int y, unsigned weight) {
    const Covered covered = covered_[y];
    if (static_cast<unsigned>(x - covered.first) >= covered.count) blend(x, y, colour, weight);
  };
  for (int along = 1; along < length && drop > run; ++along) {
    const auto [aside, beyond] = pair_at(along);
    plot(from.x + way * aside, from.y + along, 255 - beyond);
    plot(from.x + way * (aside + 1), from.y + along, beyond);
  }
  for (int along = 1; along < length && drop <= run; ++along) {
    const auto [aside, beyond] = pair_at(along);
    plot(from.x + way * along, from.y + aside, 255 - beyond);
    plot(from.x + way * along, from.y + aside + 1, beyond);
  }
}

void Canvas::smooth_quad(const std::array<Pixel, 4>& corners, Colour colour) {
  unsigned all_beyond = ~0U;
  for (const Pixel corner : corners) all_beyond &= sides_beyond(corner);
  if (all_beyond) return;
  // In 16-bit fractions of a pixel.
  const auto cross = [](const Outline::Side& side, int y, int) {
    const std::uint32_t share = (static_cast<std::uint32_t>(y - side.top.y) << 16) / side.drop;
    return static_cast<int>(share * side.run + (static_cast<std::uint32_t>(side.top.x) << 16));
  };
  // The outline has the same colour, so it can come second, and leave out what is filled already.
  const Outline outline(corners.data(), 4);
  outline.scan(cross, [&](int y, std::int64_t left, std::int64_t right) {
    const int from = static_cast<int>((left + 0x8001) >> 16);
    const int to = static_cast<int>((right + 0x7FFF) >> 16);
    if (y < hidden_rows_) return static_cast<void>(covered_[y] = {0, kWidth});
    covered_[y] = {from, static_cast<unsigned>(std::max(to - from + 1, 0))};
    span(y, from, to, colour);
  });
  if (outline.top() == outline.bottom()) covered_[outline.top()] = {};
  for (std::size_t index = 0; index < 4; ++index) {
    smooth_line(corners[index], corners[(index + 1) % 4], colour);
  }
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

// The sum of a cell's pixels before the last, less as many times that last one, for each channel.
inline std::uint64_t Canvas::excess_of(const Detail& detail, int column) {
  using Lanes = std::uint32_t __attribute__((vector_size(16)));
  constexpr std::uint32_t kEven = 0x00FF00FF;
  const Colour last = detail.pixels[11];
  const Four is_outside = Four{0, 1, 2, 3} < kColumns.first_slot[column];
  const Four head =
      (detail.fours[0] & ~is_outside) | (static_cast<std::int32_t>(last) & is_outside);
  Lanes even{}, odd{};
  for (const Four four : {head, detail.fours[1], detail.fours[2]}) {
    even += (Lanes)four & kEven;
    odd += (Lanes)four >> 8 & kEven;
  }
  const std::uint64_t red_and_blue = even[0] + even[1] + even[2] + even[3];
  const auto less_last = [last](std::uint64_t sum, int shift) {
    return (sum - 12 * (last >> shift & 255)) & 0xFFFF;
  };
  return less_last(red_and_blue, 0) | less_last(odd[0] + odd[1] + odd[2] + odd[3], 8) << 16 |
         less_last(red_and_blue >> 16, 16) << 32;
}

void Canvas::shrink(std::uint8_t* out) const {
  // Each cell's last pixel, after a margin of nothing, and what `excess_of` gives.
  alignas(64) std::uint8_t lasts[64 + kChannels]{};
  alignas(64) std::uint16_t excesses[kChannels], sums[kChannels]{};
  std::uint8_t* const last = lasts + 64;
  const std::uint16_t across = reciprocals_[0], down = reciprocals_[1];
  for (int y = 0, line = 0; y < kHeight; ++y) {
    const std::uint32_t* const cells = &cells_[y * kCells];
    for (int first = 0; first < kCells; first += 32) {
      for (int part = first; part < first + 32; part += 8) {
        std::memcpy(last + 4 * part, cells + part, 32);
        std::memset(excesses + 4 * part, 0, 64);
      }
      for (std::uint32_t bits = detailed_among(cells + first); bits; bits &= bits - 1) {
        const int cell = first + __builtin_ctz(bits);
        const Detail& detail = details_[cells[cell] - kIsDetailed];
        const std::uint64_t excess = excess_of(detail, cell);
        std::memcpy(last + 4 * cell, &detail.pixels[11], sizeof(Colour));
        std::memcpy(excesses + 4 * cell, &excess, sizeof excess);
      }
    }
    const auto level = [&](int channel) {
      const std::uint16_t own = last[channel], inherited = last[channel - 4];
      return high_half(own * kColumns.whole_pixels[channel] + excesses[channel] +
                           share_of(own, kColumns.own_share[channel]) +
                           share_of(inherited, kColumns.inherited_share[channel]),
                       across);
    };
    if (y < kDown.last(line)) {
      for (int channel = 0; channel < kChannels; ++channel) sums[channel] += level(channel);
      continue;
    }
    const std::uint16_t own = kDown.own_share(line), passed = kDown.passed_share(line);
    std::uint8_t done[kChannels];
    for (int channel = 0; channel < kChannels; ++channel) {
      const std::uint16_t value = level(channel);
      done[channel] = high_half(sums[channel] + share_of(value, own), down);
      sums[channel] = share_of(value, passed);
    }
    for (int cell = 0; cell < kCells; ++cell, out += 3) std::memcpy(out, &done[4 * cell], 3);
    ++line;
  }
}

#if defined(ENVBATCH_X86_KERNELS)
[[gnu::target("avx2,bmi,bmi2"), gnu::flatten]]
#endif
void Canvas::shrink_with_avx2(std::uint8_t* out) const {
  shrink(out);
}

}  // namespace envbatch::box2d
