// The draws of NumPy's RandomState, for a world that takes thousands for each picture of the night.
// Unlike core/random_state.hpp, it gives them in bulk, and can take them back.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/mt19937.hpp"

namespace envbatch::crafter {

class Draws {
 public:
  void seed(std::uint32_t value) {
    Mt19937 seeded;
    seeded.seed(value);
    words_ = seeded.words, position_ = kWords;
  }

  // What a uniform draw from 0 to 1 makes of its two words.
  static double fraction(std::uint32_t first, std::uint32_t second) {
    return static_cast<std::int32_t>(first >> 5) * 0x1p-27 +
           static_cast<std::int32_t>(second >> 6) * 0x1p-53;
  }

  [[gnu::always_inline]] double uniform() {
    const std::uint32_t first = next();
    return fraction(first, next());
  }

  [[gnu::always_inline]] bool chance(double probability) { return uniform() < probability; }

  int below(int count) {
    // A sound generator never needs so many tries, but a snapshot can hold any.
    constexpr int kMostTries = 1000;
    const auto most = static_cast<std::uint32_t>(count - 1);
    for (int tries = 0; most > 0 && tries < kMostTries; ++tries) {
      const std::uint32_t value = next() & ~std::uint32_t{0} >> __builtin_clz(most);
      if (value <= most) return static_cast<int>(value);
    }
    return 0;
  }

  // Asks the cache for the words that the next few dozen draws take.
  void prefetch() const {
    for (std::uint32_t ahead = 0; ahead < 64; ahead += 16) {
      __builtin_prefetch(&words_[std::min(position_ + ahead, kWords - 1)]);
    }
  }

  void take_words(std::uint32_t* __restrict out, std::size_t count) {
    while (count > 0) {
      if (position_ >= kWords) renew();
      const std::size_t run = std::min<std::size_t>(count, kWords - position_);
      const std::uint32_t* const from = words_.data() + position_;
      for (std::size_t index = 0; index < run; ++index) out[index] = Mt19937::tempered(from[index]);
      out += run, count -= run, position_ += static_cast<std::uint32_t>(run);
    }
  }

  void put_back_words(std::size_t count) {
    for (position_ = std::min(position_, kWords); count > position_; position_ = kWords) {
      count -= position_;
      undo_renewal();
    }
    position_ -= static_cast<std::uint32_t>(count);
  }

  void list(FieldList fields) {
    fields.add("legacy_random_words", words_);
    fields.add("legacy_random_position", position_);
  }

 private:
  static constexpr std::uint32_t kWords = Mt19937::kWords, kLag = 397;
  static constexpr std::uint32_t kTwist = 0x9908B0DF, kTopBit = 0x80000000;

  [[gnu::always_inline]] std::uint32_t next() {
    if (position_ >= kWords) renew_out_of_line();
    return Mt19937::tempered(words_[position_++]);
  }

  static std::uint32_t twisted(std::uint32_t word, std::uint32_t following) {
    return ((word & kTopBit) | (following & ~kTopBit)) >> 1 ^ (-(following & 1) & kTwist);
  }

  // In three parts, within which no index wraps, so that the compiler can vectorise them.
  void renew() {
    std::uint32_t* const words = words_.data();
    for (std::size_t at = 0; at < kWords - kLag; ++at) {
      words[at] = words[at + kLag] ^ twisted(words[at], words[at + 1]);
    }
    for (std::size_t at = kWords - kLag; at < kWords - 1; ++at) {
      words[at] = words[at + kLag - kWords] ^ twisted(words[at], words[at + 1]);
    }
    words[kWords - 1] = words[kLag - 1] ^ twisted(words[kWords - 1], words[0]);
    position_ = 0;
  }

  [[gnu::noinline]] void renew_out_of_line() { renew(); }

  // A twist's top bit tells whether kTwist went into it, and so it can be undone.
  void undo_renewal() {
    const auto joined = [&](std::size_t at) {
      const std::uint32_t twist = words_[at % kWords] ^ words_[(at + kLag) % kWords];
      const std::uint32_t is_odd = twist >> 31;
      return (twist ^ (-is_odd & kTwist)) << 1 | is_odd;
    };
    for (std::size_t at = kWords; at-- > 0;) {
      words_[at] = (joined(at) & kTopBit) | (joined(at + kWords - 1) & ~kTopBit);
    }
  }

  std::array<std::uint32_t, kWords> words_{};
  std::uint32_t position_ = kWords;
};

}  // namespace envbatch::crafter
