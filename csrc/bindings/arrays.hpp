// NumPy arrays for the engine's columns: new ones, recycled ones and the caller's own.
#pragma once

#include <pybind11/numpy.h>

#include <array>
#include <cstddef>
#include <vector>

#include "core/column.hpp"

namespace envbatch {

namespace py = pybind11;

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

// A new array of the same shape.
template <class T> py::array_t<T, py::array::c_style> like(const py::array& array) {
  return py::array_t<T, py::array::c_style>(
      std::vector<py::ssize_t>(array.shape(), array.shape() + array.ndim()));
}

py::dtype dtype_of(Type type);

// Throws unless `array` is `rows` packed, aligned rows of `column`.
void require_layout(const py::array& array, const Column& column, const py::dtype& dtype,
                    std::size_t rows);

// Hands out arrays for one column, over memory that is used again once nothing refers to it.
// Fresh memory would cost a page fault for every 4 KB of a large batch, on every step.
class ArraySource {
 public:
  // Without `copy`, every array is over the same memory.
  ArraySource(Column column, bool copy);

  const Column& column() const { return column_; }
  const py::dtype& dtype() const { return dtype_; }

  // The array object is always new, because its holder may reshape it or make it read-only.
  py::array take(std::size_t rows);

 private:
  py::handle free_memory(std::size_t bytes);

  Column column_;
  py::dtype dtype_;
  std::vector<Py_intptr_t> shape_;
  bool copy_;
  // Enough for a loop that holds this step's arrays and the last two steps'.
  std::array<py::object, 4> memories_;
  std::size_t next_replaced_ = 0;
};

}  // namespace envbatch
