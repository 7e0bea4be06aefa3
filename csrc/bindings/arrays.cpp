#include "bindings/arrays.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "core/aligned.hpp"

namespace envbatch {

using py::detail::npy_api;

py::dtype dtype_of(Type type) { return py::dtype(type.kind + std::to_string(type.bytes)); }

void require_layout(const py::array& array, const Column& column, const py::dtype& dtype,
                    std::size_t rows) {
  constexpr int kFlags = npy_api::NPY_ARRAY_C_CONTIGUOUS_ | npy_api::NPY_ARRAY_ALIGNED_;
  if ((array.flags() & kFlags) != kFlags ||
      static_cast<std::size_t>(array.nbytes()) != rows * column.row_bytes() ||
      !npy_api::get().PyArray_EquivTypes_(array.dtype().ptr(), dtype.ptr())) {
    throw py::value_error("the array for " + column.name + " has the wrong size, type or layout");
  }
}

ArraySource::ArraySource(Column column, bool copy)
    : column_(std::move(column)), dtype_(dtype_of(column_.type)), shape_{0}, copy_(copy) {
  shape_.insert(shape_.end(), column_.shape.begin(), column_.shape.end());
}

py::array ArraySource::take(std::size_t rows) {
  const py::handle memory = free_memory(rows * column_.row_bytes() + kCacheLine);
  char* start = py::detail::array_proxy(memory.ptr())->data;
  start += -reinterpret_cast<std::uintptr_t>(start) % kCacheLine;
  shape_[0] = static_cast<Py_intptr_t>(rows);

  // py::array's constructor would allocate two vectors on the way to these calls.
  const npy_api& numpy = npy_api::get();
  auto array = py::reinterpret_steal<py::array>(numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, dtype_.inc_ref().ptr(), static_cast<int>(shape_.size()), shape_.data(),
      nullptr, start, npy_api::NPY_ARRAY_WRITEABLE_, nullptr));
  if (!array || numpy.PyArray_SetBaseObject_(array.ptr(), memory.inc_ref().ptr()) != 0) {
    throw py::error_already_set();
  }
  return array;
}

py::handle ArraySource::free_memory(std::size_t bytes) {
  // Every array over a memory, and every view of those, holds a reference to it.
  for (const py::object& memory : memories_) {
    if (memory && (!copy_ || memory.ref_count() == 1) &&
        static_cast<std::size_t>(py::detail::array_proxy(memory.ptr())->dimensions[0]) >= bytes) {
      return memory;
    }
  }
  py::object& replaced = memories_[next_replaced_++ % memories_.size()];
  replaced = py::array_t<std::uint8_t>(static_cast<py::ssize_t>(bytes));
  return replaced;
}

}  // namespace envbatch
