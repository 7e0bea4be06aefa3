#include "families/atari/frame_maker.hpp"

#include <algorithm>
#include <cstring>

#include "families/atari/palette.hpp"
#include "transforms/scratch.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

static_assert(kScreenWidth % kChunk == 0);

void keep_brighter(const std::uint8_t* other, std::size_t count, std::uint8_t* __restrict values) {
  for (std::size_t index = 0; index < count; ++index) {
    values[index] = std::max(values[index], other[index]);
  }
}

}  // namespace

FrameMaker::FrameMaker(const Options& options, const GameFacts& facts)
    : order_(options.conventions.order),
      formula_(options.conventions.grey),
      colours_(options.obs_type == ObsType::kRgb ? 3 : 1),
      whole_{static_cast<std::size_t>(facts.rows), kScreenWidth},
      source_{std::min<std::size_t>(facts.rows, options.conventions.most_rows), kScreenWidth},
      target_{options.height ? options.height : source_.height,
              options.width ? options.width : source_.width},
      grey_(palette_greys(facts.pal, formula_)),
      rgb_{Lookup(palette_channel(facts.pal, 0)), Lookup(palette_channel(facts.pal, 1)),
           Lookup(palette_channel(facts.pal, 2))},
      colours_of_screen_(facts.pal) {
  if (source_ == target_) return;
  resizer_ = PlaneResizer::make(source_, target_, colours_, options.interpolation);
}

void FrameMaker::make_frame(Screen first, Screen second, std::uint8_t* frame) const {
  const std::size_t pixels = target_.pixels();
  std::uint8_t* const plane = scratch<FrameMaker>(kMostScreenBytes + 3 * pixels);
  std::uint8_t* const spare = plane + kMostScreenBytes;
  const auto make_plane = [&](const Lookup& lookup, Screen one, Screen other, auto* out) {
    lookup.brightest(one, other, source_, resizer_ ? plane : out);
    if (resizer_) resizer_->resize(plane, out);
  };

  if (order_ == Order::kPoolResizeGrey && colours_ == 1) {
    for (std::size_t colour = 0; colour < 3; ++colour) {
      make_plane(rgb_[colour], first, second, spare + colour * pixels);
    }
    return to_grey(formula_, spare, pixels, frame);
  }
  if (order_ == Order::kPoolGreyResize && colours_ == 1) {
    pool_in_colour(first, second, plane);
    return resize(plane, 1, frame);
  }
  for (std::size_t colour = 0; colour < colours_; ++colour, frame += pixels) {
    if (order_ == Order::kGreyResizePool && first != second) {
      make_plane(lookup(colour), first, first, frame);
      make_plane(lookup(colour), second, second, spare);
      keep_brighter(spare, pixels, frame);
    } else {
      make_plane(lookup(colour), first, second, frame);
    }
  }
}

void FrameMaker::pool(Screen first, Screen second, std::uint8_t* picture) const {
  for (std::size_t colour = 0; colour < colours_; ++colour) {
    lookup(colour).brightest(first, second, source_, picture + colour * source_.pixels());
  }
}

void FrameMaker::brighten(Screen screen, std::uint8_t* picture) const {
  std::uint8_t* const other = scratch<FrameMaker>(colours_ * source_.pixels());
  pool(screen, screen, other);
  keep_brighter(other, colours_ * source_.pixels(), picture);
}

void FrameMaker::resize(const std::uint8_t* picture, std::size_t planes,
                        std::uint8_t* frame) const {
  if (!resizer_) {
    std::memcpy(frame, picture, planes * source_.pixels());
    return;
  }
  for (std::size_t plane = 0; plane < planes; ++plane) {
    resizer_->resize(picture + plane * source_.pixels(), frame + plane * target_.pixels());
  }
}

void FrameMaker::render(Screen screen, std::uint8_t* image) const {
  colours_of_screen_.paint(screen, whole_.height, image);
}

// Only where the screens differ is there a colour that the palette does not have.
void FrameMaker::pool_in_colour(Screen first, Screen second, std::uint8_t* greys) const {
  grey_.brightest(second, second, source_, greys);
  for (std::size_t start = 0; start < source_.pixels(); start += kChunk) {
    if (same_row(first + start, second + start, kChunk)) continue;
    std::uint8_t pooled[3 * kChunk];
    for (std::size_t colour = 0; colour < 3; ++colour) {
      rgb_[colour].brightest(first + start, second + start, {1, kChunk}, pooled + colour * kChunk);
    }
    to_grey(formula_, pooled, kChunk, greys + start);
  }
}

}  // namespace envbatch::ENVBATCH_ISA::atari
