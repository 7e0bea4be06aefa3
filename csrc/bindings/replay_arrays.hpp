// Checked views of the arrays that replay is given.
#pragma once

#include "bindings/arrays.hpp"
#include "replay/chains.hpp"

namespace envbatch::replay {

template <class T> using Array = py::array_t<T, py::array::c_style>;
using Rows = Array<RowNumber>;

inline const std::byte* bytes_of(const py::array& array, std::size_t bytes) {
  require((array.flags() & py::array::c_style) && static_cast<std::size_t>(array.nbytes()) == bytes,
          "an array has the wrong size or layout for this replay");
  return static_cast<const std::byte*>(array.data());
}

template <class T> const T* values_of(const Array<T>& array, std::size_t size) {
  return reinterpret_cast<const T*>(bytes_of(array, size * sizeof(T)));
}

}  // namespace envbatch::replay
