// What each env keeps between steps: a row of doubles for each group of MuJoCo's arrays.
#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "core/aligned.hpp"
#include "sim/mujoco/physics.hpp"

namespace envbatch::mujoco {

// The names are in a blob, separated by spaces, and their sizes in the table of the same name.
inline std::vector<Column> columns_of(const Setup& setup, const std::string& group) {
  std::istringstream names(setup.blobs.at(group));
  std::vector<Column> columns;
  for (std::string name; names >> name;) {
    const double size = setup.tables.at(group).at(columns.size());
    columns.push_back(column<double>(name));
    if (size >= 0) columns.back().shape = {static_cast<std::size_t>(size)};
  }
  return columns;
}

class Rows {
 public:
  // With a count of 1, all envs share the row.
  Rows(std::vector<Column> columns, std::size_t count) : columns_(std::move(columns)) {
    for (const Column& column : columns_) width_ += column.row_bytes() / sizeof(double);
    values_.resize(width_);
    repeat(count);
  }

  // Gives each env a copy of a row that they shared.
  void repeat(std::size_t count) {
    if (stride_ > 0 || count == 1) return;
    constexpr std::size_t kPerLine = kCacheLine / sizeof(double);
    const std::size_t stride = (width_ + kPerLine - 1) / kPerLine * kPerLine;
    values_.resize(stride * count);
    stride_ = stride;
    for (std::size_t env = 1; env < count; ++env)
      std::copy_n(of(0).begin(), width_, of(env).begin());
  }

  Numbers of(std::size_t env) { return {values_.data() + env * stride_, width_}; }
  std::size_t width() const { return width_; }

  // One column's part of a row.
  struct Part {
    std::size_t first, size;

    Numbers in(Numbers row) const { return {row.begin() + first, size}; }
  };

  // It is empty if there is no such column.
  Part part(const std::string& name) const {
    std::size_t first = 0;
    for (const Column& column : columns_) {
      const std::size_t size = column.row_bytes() / sizeof(double);
      if (column.name == name) return {first, size};
      first += size;
    }
    return {0, 0};
  }

  bool is_shared() const { return stride_ == 0; }

  // The arrays that the columns are named after, in one of the models or its data.
  std::vector<Numbers> arrays_in(const Setup& setup, std::size_t index) const {
    std::vector<Numbers> arrays;
    for (const Column& column : columns_) {
      arrays.push_back(Physics::array_of(setup, column.name, index));
      if (arrays.back().size() * sizeof(double) == column.row_bytes()) continue;
      throw std::invalid_argument(column.name + " has the wrong size");
    }
    return arrays;
  }

  void save(std::size_t env, const std::vector<Numbers>& arrays) {
    double* next = of(env).begin();
    for (const Numbers array : arrays) next = std::copy(array.begin(), array.end(), next);
  }

  void load(std::size_t env, const std::vector<Numbers>& arrays) {
    const double* next = of(env).begin();
    for (const Numbers array : arrays) {
      std::copy_n(next, array.size(), array.begin());
      next += array.size();
    }
  }

  void list(std::vector<Field>& fields) {
    auto* next = reinterpret_cast<std::byte*>(values_.data());
    for (const Column& column : columns_) {
      fields.push_back({column, next, stride_ * sizeof(double)});
      next += column.row_bytes();
    }
  }

 private:
  std::vector<Column> columns_;
  std::size_t width_ = 0, stride_ = 0;
  AlignedVector<double> values_;
};

}  // namespace envbatch::mujoco
