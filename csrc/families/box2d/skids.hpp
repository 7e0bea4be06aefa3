// The marks that sliding tyres leave. Only rendering shows them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "core/field.hpp"
#include "sim/box2d/layout.hpp"

namespace envbatch::box2d {

class Skids {
 public:
  void list(FieldList fields) {
    fields.add("skid_count", count_);
    fields.add("skid_lengths", lengths_);
    fields.add("skid_grass", is_on_grass_);
    fields.add("skid_points", points_);
    fields.add("wheel_skid", mark_of_);
    fields.add("wheel_skid_length", length_of_);
    fields.add("wheel_skid_grass", grass_of_);
    fields.add("wheel_skid_started", has_started_);
  }

  bool is_sound() const {
    const auto is_length = [](std::int32_t length) { return length >= 0 && length <= kMostPoints; };
    return count_ >= 0 && count_ <= kMostMarks &&
           std::all_of(lengths_.begin(), lengths_.end(), is_length) &&
           std::all_of(length_of_.begin(), length_of_.end(), is_length) &&
           std::all_of(mark_of_.begin(), mark_of_.end(),
                       [this](std::int32_t mark) { return mark >= kGone && mark < count_; });
  }

  void grip(std::size_t wheel) {
    has_started_[wheel] = false, length_of_[wheel] = 0, mark_of_[wheel] = kGone;
  }

  void slide(std::size_t wheel, Vec place, bool is_grass) {
    const std::int32_t length = length_of_[wheel];
    if (length > 0 && length < kMostPoints && grass_of_[wheel] == is_grass) {
      return extend(wheel, place);
    }
    // A mark begins on a slide's second step.
    has_started_[wheel] = !has_started_[wheel];
    if (has_started_[wheel]) return;
    if (count_ == kMostMarks) forget_oldest();
    mark_of_[wheel] = count_++, length_of_[wheel] = 0;
    is_on_grass_[mark_of_[wheel]] = grass_of_[wheel] = is_grass;
    // The reference keeps a view of the first step's position, which has since moved with the
    // wheel.
    extend(wheel, place), extend(wheel, place);
  }

 private:
  static constexpr std::int32_t kMostMarks = 30, kMostPoints = 30, kGone = -1;

  void extend(std::size_t wheel, Vec place) {
    const std::int32_t mark = mark_of_[wheel], at = length_of_[wheel]++;
    if (mark == kGone) return;
    float* const point = &points_[2 * (mark * kMostPoints + at)];
    point[0] = place.x, point[1] = place.y;
    lengths_[mark] = at + 1;
  }

  void forget_oldest() {
    const auto shift = [](auto& values, std::size_t by) {
      std::fill(std::copy(values.begin() + by, values.end(), values.begin()), values.end(), 0);
    };
    shift(lengths_, 1), shift(is_on_grass_, 1), shift(points_, 2 * kMostPoints);
    for (std::int32_t& mark : mark_of_) mark = std::max(mark - 1, kGone);
    --count_;
  }

  // The marks, from the oldest on.
  std::int32_t count_ = 0;
  std::array<std::int32_t, kMostMarks> lengths_{};
  std::array<std::uint8_t, kMostMarks> is_on_grass_{};
  std::array<float, 2 * kMostMarks * kMostPoints> points_{};
  // The one that each wheel is drawing, which may have been forgotten.
  std::array<std::int32_t, 4> mark_of_{kGone, kGone, kGone, kGone}, length_of_{};
  std::array<std::uint8_t, 4> grass_of_{}, has_started_{};
};

}  // namespace envbatch::box2d
