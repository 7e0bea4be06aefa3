// Writes a score as pygame's default font does, from glyphs that _families/box2d/digits.py took.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "core/envs.hpp"
#include "families/box2d/canvas.hpp"

namespace envbatch::box2d {

class Digits {
 public:
  explicit Digits(const Setup& setup) : has_decimals_(setup.tables.at("decimals").at(0) != 0) {
    const auto take = [&setup](auto& values, const char* name) {
      values.assign(setup.tables.at(name).begin(), setup.tables.at(name).end());
    };
    take(levels_, "glyphs"), take(widths_, "glyph_widths"), take(advances_, "glyph_advances");
    const auto is_width = [](int width) { return width > 0 && width <= kGlyphWidth; };
    const auto is_advance = [&](int advance) { return is_width(advance / kFine + 1); };
    if (widths_.size() != kSigns.size() || advances_.size() != kSigns.size() * kSigns.size() ||
        !std::all_of(widths_.begin(), widths_.end(), is_width) ||
        !std::all_of(advances_.begin(), advances_.end(), is_advance)) {
      throw std::invalid_argument("the glyphs are not those of the digits");
    }
    height_ = static_cast<int>(levels_.size() / kSigns.size() / kGlyphWidth);
  }

  // White on black, with at least four signs.
  void write(Canvas& canvas, double score, Pixel centre) const {
    if (!(std::abs(score) < 1e15)) return;
    char text[kMostSigns + 1];
    const int count = has_decimals_ ? as_python_prints(score, text)
                                    : std::snprintf(text, sizeof text, "%04.0f", score);
    std::size_t glyphs[kMostSigns]{};
    int places[kMostSigns]{};
    for (int index = 0, pen = 0; index < count; ++index) {
      glyphs[index] = std::min(kSigns.find(text[index]), kSigns.size() - 1);
      if (index > 0) pen += advances_[glyphs[index - 1] * kSigns.size() + glyphs[index]];
      places[index] = pen / kFine;
    }
    const int width = places[count - 1] + widths_[glyphs[count - 1]];
    for (int y = 0; y < height_; ++y) {
      std::uint8_t row[kMostSigns * kGlyphWidth]{};
      for (int index = 0; index < count; ++index) {
        const std::uint8_t* const glyph = &levels_[(glyphs[index] * height_ + y) * kGlyphWidth];
        for (int x = 0; x < kGlyphWidth; ++x) row[places[index] + x] |= glyph[x];
      }
      canvas.write_row(centre.y - height_ / 2 + y, centre.x - width / 2, row, width);
    }
  }

 private:
  // The last stands for whatever the locale has as its decimal point.
  static constexpr std::string_view kSigns = "0123456789-e.";
  // Advances are in 64ths of a pixel.
  static constexpr int kGlyphWidth = 32, kFine = 64, kMostSigns = 26;

  // With the fewest digits that give the same number again.
  static int as_python_prints(double score, char (&text)[kMostSigns + 1]) {
    int decimals = 0, count = 0;
    for (; decimals < 17; ++decimals) {
      count = std::snprintf(text, sizeof text, "%.*e", decimals, score);
      if (std::strtod(text, nullptr) == score) break;
    }
    const auto power = static_cast<int>(std::strtol(std::strchr(text, 'e') + 1, nullptr, 10));
    if (power < -4) return count;
    return std::snprintf(text, sizeof text, "%04.*f", std::max(decimals - power, 1), score);
  }

  // Gymnasium 1.3 does not round the score.
  const bool has_decimals_;
  std::vector<std::uint8_t> levels_;
  // The second is from each sign to each that may follow it.
  std::vector<int> widths_, advances_;
  int height_;
};

}  // namespace envbatch::box2d
