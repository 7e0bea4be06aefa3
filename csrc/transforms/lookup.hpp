// Turns palette indices into one channel of an image.
#pragma once

#include <array>
#include <cstdint>

#include "transforms/plane.hpp"

namespace envbatch::ENVBATCH_ISA {

class Lookup {
 public:
  using Table = std::array<std::uint8_t, 256>;

  explicit Lookup(const Table& table);

  std::uint8_t operator[](std::uint8_t index) const { return table_[index]; }

  // Each pixel becomes the greater of its values in two images of indices, which may be one image.
  void brightest(const std::uint8_t* first, const std::uint8_t* second, Plane size,
                 std::uint8_t* out) const;

 private:
  void convert(const std::uint8_t* indices, std::size_t width, std::uint8_t* out,
               bool keep_brighter) const;

  Table table_;
  // For byte shuffles: the even entries and then the odd ones. For x86 they are in blocks of 16,
  // each block but the first of its half XORed with the one before.
  Table steps_;
};

}  // namespace envbatch::ENVBATCH_ISA
