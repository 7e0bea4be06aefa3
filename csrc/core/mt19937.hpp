// The Mersenne Twister (Matsumoto and Nishimura, 1998). It gives std::mt19937's numbers, but its
// state is plain fields, every value of which is safe.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/field.hpp"

namespace envbatch {

struct Mt19937 {
  static constexpr std::size_t kWords = 624;

  std::array<std::uint32_t, kWords> words{};
  std::uint64_t draws = 0;  // since seeding

  void seed(std::uint32_t value) {
    words[0] = value;
    for (std::uint32_t index = 1; index < kWords; ++index) {
      words[index] = value = 1812433253 * (value ^ value >> 30) + index;
    }
    draws = 0;
  }

  // Renews one word for each draw, where the usual code renews all of them now and then.
  std::uint32_t next() { return tempered(renew(draws++ % kWords)); }

  std::uint32_t renew(std::size_t index) {
    const std::uint32_t joined =
        (words[index] & 0x80000000) | (words[(index + 1) % kWords] & 0x7FFFFFFF);
    return words[index] = words[(index + 397) % kWords] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF;
  }

  static std::uint32_t tempered(std::uint32_t word) {
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680;
    word ^= word << 15 & 0xEFC60000;
    return word ^ word >> 18;
  }

  void list(FieldList fields, const std::string& name) {
    fields.add(name + "_words", words);
    fields.add(name + "_draws", draws);
  }
};

}  // namespace envbatch
