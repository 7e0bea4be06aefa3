// Checked views of the arrays that replay is given.
#pragma once

#include <vector>

#include "bindings/arrays.hpp"
#include "replay/chains.hpp"

namespace envbatch::replay {

template <class T> using Array = py::array_t<T, py::array::c_style>;
using Rows = Array<RowNumber>;

inline constexpr int kPacked = py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_;

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

inline const std::byte* bytes_of(const py::array& array, std::size_t bytes) {
  require((array.flags() & py::array::c_style) && static_cast<std::size_t>(array.nbytes()) == bytes,
          "an array has the wrong size or layout for this replay");
  return static_cast<const std::byte*>(array.data());
}

template <class T> const T* values_of(const Array<T>& array, std::size_t size) {
  return reinterpret_cast<const T*>(bytes_of(array, size * sizeof(T)));
}

template <class T> Array<T> like(const py::array& array) {
  return Array<T>(std::vector<py::ssize_t>(array.shape(), array.shape() + array.ndim()));
}

}  // namespace envbatch::replay
