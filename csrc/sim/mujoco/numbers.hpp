// A view of an array, with the few NumPy operations that the tasks use.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>

namespace envbatch::mujoco {

// The model is the user's and may be smaller than a task assumes, so indices are checked.
template <class T> class Span {
 public:
  Span() = default;
  Span(T* data, std::size_t size) : data_(data), size_(size) {}

  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  std::size_t size() const { return size_; }

  T& operator[](std::size_t index) const {
    if (index >= size_) throw std::out_of_range("the model is too small for this task");
    return data_[index];
  }

  // These stop at the array's ends, as Python's slices do.
  Span first(std::size_t count) const { return {data_, std::min(count, size_)}; }
  Span last(std::size_t count) const { return after(size_ - std::min(count, size_)); }
  Span after(std::size_t count) const {
    count = std::min(count, size_);
    return {data_ + count, size_ - count};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

using Numbers = Span<double>;

// A batch's actions are float32. A single env also takes float64, and `narrow` is then empty.
struct Action {
  Span<const float> narrow;
  Span<const double> wide{};
};

struct Range {
  double low, high;

  bool surrounds(double value) const { return low < value && value < high; }
  bool includes(double value) const { return low <= value && value <= high; }
  double clip(double value) const { return std::min(std::max(value, low), high); }
};

// Adds `term` of each value in the order that `numpy.sum` does, which shows in float32.
template <class T, class Term> auto sum(Span<T> values, Term term) -> decltype(term(values[0])) {
  using Sum = decltype(term(values[0]));
  constexpr std::size_t kLanes = 8, kMostInOnePass = 128;
  if (values.size() > kMostInOnePass) {
    const std::size_t half = values.size() / 2 / kLanes * kLanes;
    return sum(values.first(half), term) + sum(values.after(half), term);
  }
  Sum lanes[kLanes] = {};
  const T* next = values.begin();
  for (std::size_t round = 0; round < values.size() / kLanes; ++round) {
    for (Sum& lane : lanes) lane += term(*next++);
  }
  Sum total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
              ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
  while (next != values.end()) total += term(*next++);
  return total;
}

inline bool is_finite(Numbers values) {
  return std::all_of(values.begin(), values.end(), [](double each) { return std::isfinite(each); });
}

template <class T> auto sum_of_squares(Span<T> values) {
  return sum(values, [](auto value) { return value * value; });
}

}  // namespace envbatch::mujoco
