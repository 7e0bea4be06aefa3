// The arrays of a compiled program, whose types may be narrower than the engine's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/column.hpp"

namespace envbatch::compiled {

inline bool is_same(Type one, Type other) {
  return one.kind == other.kind && one.bytes == other.bytes;
}

// Packed values.
struct Buffer {
  Type type;
  std::size_t count;
  void* data;

  template <class T> bool holds() const { return is_same(type, type_of<T>()); }
  // Whether `write` takes values of this type: its own, or one of 64 bits where it has 32.
  bool takes(Type source) const;
  void write(std::size_t first, Type source, const void* values, std::size_t length) const;
  // Casts to its type, whatever that is.
  void write_numbers(std::size_t first, const double* values, std::size_t length) const;

  // False if the type is not one of numbers. A choice that is not a whole number becomes -1.
  bool read(std::vector<std::int64_t>& choices) const;
  bool read(std::vector<float>& values) const;
  bool read(std::vector<double>& values) const;
};

struct Buffers {
  const Buffer* first;
  std::size_t size;

  const Buffer& operator[](std::size_t index) const { return first[index]; }
  Buffers from(std::size_t index) const { return {first + index, size - index}; }
};

}  // namespace envbatch::compiled
