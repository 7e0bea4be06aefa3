// Named pieces of env state. Snapshots, get_attr, set_attr and rendering all go through these.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "core/column.hpp"

namespace envbatch {

struct Field {
  Column column;
  std::byte* first;
  // The bytes from one env's value to the next env's; 0 while all envs share one value.
  std::size_t stride;

  std::byte* of(std::size_t env) const { return first + env * stride; }
};

// Adds fields that have the same stride, given env 0's value of each.
class FieldList {
 public:
  FieldList(std::vector<Field>& fields, std::size_t stride) : fields_(fields), stride_(stride) {}

  template <class T> void add(std::string name, T& first) {
    static_assert(!std::is_same_v<T, bool>, "a snapshot may hold any byte: use std::uint8_t");
    append(column<T>(std::move(name)), &first);
  }

  template <class T, std::size_t Count> void add(std::string name, std::array<T, Count>& first) {
    append(column<T>(std::move(name), {Count}), first.data());
  }

 private:
  void append(Column column, void* first) {
    fields_.push_back({std::move(column), static_cast<std::byte*>(first), stride_});
  }

  std::vector<Field>& fields_;
  std::size_t stride_;
};

}  // namespace envbatch
