// NumPy's legacy generator, which DeepMind Control, bsuite and Crafter draw from. Its streams are
// frozen, and each method gives the draws of the RandomState method that it is named after.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "core/field.hpp"
#include "core/mt19937.hpp"

namespace envbatch {

class RandomState {
 public:
  void seed(std::uint32_t value) {
    bits_.seed(value);
    position_ = Mt19937::kWords;
    has_spare_normal_ = 0, spare_normal_ = 0;
  }

  // `random_sample()`
  double random() {
    const std::uint64_t high = next() >> 5, low = next() >> 6;
    return static_cast<double>(high << 26 | low) * 0x1p-53;
  }

  double uniform(double low, double high) { return low + (high - low) * random(); }

  // Below `high`, over at most 2^32 values. `choice(n)` is `randint(0, n)`.
  std::int64_t randint(std::int64_t low, std::int64_t high) {
    return low + up_to(static_cast<std::uint32_t>(high - low - 1));
  }

  // The polar method (Marsaglia and Bray, 1964), which gives two draws at a time.
  double standard_normal() {
    if (std::exchange(has_spare_normal_, 0)) return std::exchange(spare_normal_, 0);
    for (std::size_t tries = 0; tries < kMostTries; ++tries) {
      const double x = uniform(-1, 1), y = uniform(-1, 1), square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double scale = std::sqrt(-2 * std::log(square) / square);
      spare_normal_ = scale * x;
      has_spare_normal_ = 1;
      return scale * y;
    }
    return 0;
  }

  template <class T> void shuffle(T* values, std::uint32_t count) {
    while (count > 1) {
      --count;
      std::swap(values[count], values[up_to(count)]);
    }
  }

  // In the order of `get_state()`, and with its values.
  void list(FieldList fields, const std::string& name) {
    fields.add(name + "_words", bits_.words);
    fields.add(name + "_position", position_);
    fields.add(name + "_has_spare_normal", has_spare_normal_);
    fields.add(name + "_spare_normal", spare_normal_);
  }

 private:
  // A sound generator never needs so many. A snapshot can hold one of zeros, which would never end.
  static constexpr std::size_t kMostTries = 1000;

  std::uint32_t next() {
    if (position_ >= Mt19937::kWords) {
      for (std::size_t index = 0; index < Mt19937::kWords; ++index) bits_.renew(index);
      position_ = 0;
    }
    return Mt19937::tempered(bits_.words[position_++]);
  }

  std::uint32_t up_to(std::uint32_t most) {
    if (most == 0) return 0;
    const std::uint32_t mask = ~std::uint32_t{0} >> __builtin_clz(most);
    for (std::size_t tries = 0; tries < kMostTries; ++tries) {
      if (const std::uint32_t value = next() & mask; value <= most) return value;
    }
    return 0;
  }

  Mt19937 bits_;
  std::uint32_t position_ = Mt19937::kWords;
  std::uint8_t has_spare_normal_ = 0;
  double spare_normal_ = 0;
};

}  // namespace envbatch
