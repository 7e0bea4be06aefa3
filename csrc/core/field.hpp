// Named pieces of env state. Snapshots, get_attr, set_attr and rendering all go through these.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/column.hpp"

namespace envbatch {

// Reaches a std::vector without knowing the type of its values.
struct ListAccess {
  std::string_view (*bytes)(const std::byte* list);
  void (*reserve)(std::byte* list, std::size_t bytes);
  // Cannot fail after `reserve`.
  void (*assign)(std::byte* list, std::string_view bytes);
};

template <class T> struct ListOf {
  using List = std::vector<T>;

  static std::string_view bytes(const std::byte* list) {
    const List& values = *reinterpret_cast<const List*>(list);
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
  }
  static void reserve(std::byte* list, std::size_t bytes) {
    reinterpret_cast<List*>(list)->reserve(bytes / sizeof(T));
  }
  static void assign(std::byte* list, std::string_view bytes) {
    List& values = *reinterpret_cast<List*>(list);
    values.resize(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  }
  static constexpr ListAccess kAccess{bytes, reserve, assign};
};

struct Field {
  Column column;
  std::byte* first;
  // The bytes from one env's value to the next env's; 0 while all envs share one value.
  std::size_t stride;
  // Set if each env has a list of any length. The column then describes one value of it.
  const ListAccess* list = nullptr;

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

  template <class T> void add(std::string name, std::vector<T>& first) {
    static_assert(!std::is_same_v<T, bool>, "a snapshot may hold any byte: use std::uint8_t");
    append(column<T>(std::move(name)), &first);
    fields_.back().list = &ListOf<T>::kAccess;
  }

 private:
  void append(Column column, void* first) {
    fields_.push_back({std::move(column), static_cast<std::byte*>(first), stride_});
  }

  std::vector<Field>& fields_;
  std::size_t stride_;
};

}  // namespace envbatch
