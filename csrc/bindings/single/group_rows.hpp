// What a group keeps for each of its envs.
#pragma once

#include <cstring>
#include <exception>
#include <optional>

#include "bindings/arrays.hpp"
#include "bindings/single/slot.hpp"

namespace envbatch {

struct Member {
  // What it does natively in the present round.
  enum Task { kNothing, kStep, kReset };

  py::object env;
  // Null unless its outermost layer is lifted.
  std::shared_ptr<PythonSlot> slot;
  Task task = kNothing;
  bool calls_python = false;
  // Whether its observations have the dtype and shape of a row, as of this version of the slot.
  bool fits_row = false, is_integer = false;
  std::optional<std::uint64_t> fitted_version;
  // Its chain's counts when the task was chosen.
  std::uint64_t loans = 0, calls = 0;
  // The task's native part has been done, or has failed.
  bool is_ahead = false;
  std::exception_ptr failure;
  std::optional<single::Action> action;
  std::vector<double> action_values;
  single::Outcome outcome;
  std::size_t lanes = 1;
};

// The arrays that hold each env's latest results. Python writes those of the envs that it runs.
struct Latest {
  py::array array;
  ArraySource source;

  Latest(const py::array& given, bool copy) : array(given), source(column_like(given), copy) {}

  template <class T> T& at(std::size_t env) const {
    return reinterpret_cast<T*>(py::detail::array_proxy(array.ptr())->data)[env];
  }

  py::array result() {
    const std::size_t rows = array.shape(0);
    py::array copy = source.take(rows);
    std::memcpy(py::detail::array_proxy(copy.ptr())->data, &at<char>(0),
                rows * source.column().row_bytes());
    return copy;
  }

  static Column column_like(const py::array& given) {
    const single::Form form = form_of(given);
    require(!form.shape.empty(), "the results need a row for each env");
    return {"results", form.type, {form.shape.begin() + 1, form.shape.end()}};
  }
};

}  // namespace envbatch
