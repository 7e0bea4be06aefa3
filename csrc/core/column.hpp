// The types and shapes of the arrays that cross between the engine and its caller.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace envbatch {

// An element type, spelt as NumPy spells it: 'f' and 8 are float64.
struct Type {
  char kind;
  std::size_t bytes;
};

template <class T> constexpr Type type_of() {
  static_assert(std::is_arithmetic_v<T>);
  if (std::is_same_v<T, bool>) return {'b', 1};
  if (std::is_floating_point_v<T>) return {'f', sizeof(T)};
  return {std::is_signed_v<T> ? 'i' : 'u', sizeof(T)};
}

// An array with one row for each env. `shape` is the shape of one row.
struct Column {
  std::string name;
  Type type;
  std::vector<std::size_t> shape;

  std::size_t row_bytes() const {
    std::size_t bytes = type.bytes;
    for (std::size_t extent : shape) bytes *= extent;
    return bytes;
  }
};

template <class T> Column column(std::string name, std::vector<std::size_t> shape = {}) {
  return {std::move(name), type_of<T>(), std::move(shape)};
}

// A row is UTF-8 text of up to so many bytes, with zeros after it.
inline Column text_column(std::string name, std::size_t most_bytes) {
  return {std::move(name), {'S', most_bytes}, {}};
}

}  // namespace envbatch
