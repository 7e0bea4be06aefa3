#include "bindings/single/info_batch.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "bindings/arrays.hpp"
#include "bindings/single/values.hpp"

namespace envbatch {
namespace {

// Each row's value, or null. No Python code runs while these are in use.
using Cells = std::vector<PyObject*>;

py::object batch_cells(const Cells& infos);

template <class T> T* zeroed(py::array& array) {
  return static_cast<T*>(std::memset(array.mutable_data(), 0, array.nbytes()));
}

template <class Test> bool all_cells(const Cells& cells, const Test& test) {
  return std::all_of(cells.begin(), cells.end(),
                     [&](PyObject* cell) { return !cell || test(cell); });
}

template <class T, class Read>
py::array filled_column(const py::dtype& dtype, const Cells& cells, const Read& read) {
  py::array column = empty_array(dtype, {cells.size()});
  auto* values = reinterpret_cast<T*>(py::detail::array_proxy(column.ptr())->data);
  for (PyObject* const cell : cells) *values++ = cell ? static_cast<T>(read(cell)) : T{};
  return column;
}

py::object array_column(const Cells& cells, const py::array& first) {
  std::vector<std::size_t> shape(first.shape(), first.shape() + first.ndim());
  const py::dtype dtype = first.dtype();
  const auto is_alike = [&](PyObject* cell) { return is_array_of(cell, dtype, shape); };
  if (!std::strchr("biuf", dtype.kind()) || !all_cells(cells, is_alike)) return {};
  shape.insert(shape.begin(), cells.size());
  py::array column = empty_array(dtype, shape);
  char* row = zeroed<char>(column);
  for (PyObject* const cell : cells) {
    if (cell) std::memcpy(row, py::detail::array_proxy(cell)->data, first.nbytes());
    row += first.nbytes();
  }
  return std::move(column);
}

py::object object_column(const Cells& cells) {
  py::array column = empty_array(py::dtype::of<PyObject*>(), {cells.size()});
  auto** values = static_cast<PyObject**>(column.mutable_data());
  for (PyObject* const cell : cells) {
    Py_XSETREF(*values, py::handle(cell ? cell : Py_None).inc_ref().ptr());
    ++values;
  }
  return std::move(column);
}

// Null if it is not of a usual kind.
py::object column_of_cells(PyObject* key, const Cells& cells) {
  if (PyUnicode_CompareWithASCIIString(key, "final_obs") == 0) return object_column(cells);
  const NumpyTypes& types = NumpyTypes::get();
  PyObject* const first =
      *std::find_if(cells.begin(), cells.end(), [](auto* each) { return each; });
  const PyTypeObject* const type = Py_TYPE(first);
  const bool is_uniform = all_cells(cells, [&](PyObject* cell) { return Py_TYPE(cell) == type; });

  if (const auto number = reward_of(first)) {
    if (!all_cells(cells, [](PyObject* cell) { return reward_of(cell).has_value(); })) return {};
    const auto value = [](PyObject* cell) { return reward_of(cell)->value; };
    const bool is_float = PyFloat_Check(first);
    // Among whole numbers, a fraction makes the column float64.
    const auto is_whole = [&](PyObject* cell) {
      return std::abs(value(cell)) < 0x1p62 && value(cell) == std::floor(value(cell));
    };
    if (is_float) return filled_column<double>(types.float64, cells, value);
    if (all_cells(cells, is_whole)) return filled_column<std::int64_t>(types.int64, cells, value);
    const auto is_small = [&](PyObject* cell) { return std::abs(value(cell)) < 0x1p62; };
    return all_cells(cells, is_small) ? filled_column<double>(types.float64, cells, value)
                                      : py::object();
  }
  // An enumeration's member is not a number to Gymnasium.
  const bool is_member = PyLong_Check(first) && type != &PyLong_Type && type != &PyBool_Type;
  if (first == Py_None || type == &PyUnicode_Type || is_member) return object_column(cells);
  if (!is_uniform) return {};
  if (type == &PyDict_Type) return batch_cells(cells);
  if (type == types.array) return array_column(cells, py::reinterpret_borrow<py::array>(first));
  if (type == types.float32_scalar) {
    return filled_column<float>(types.float32, cells, PyFloat_AsDouble);
  }
  if (type != &PyBool_Type) return {};
  return filled_column<bool>(types.flag, cells, [](PyObject* cell) { return cell == Py_True; });
}

py::object batch_cells(const Cells& infos) {
  // With more, finding a key's column would take longer than in Python.
  constexpr std::size_t kMostKeys = 64;
  std::vector<std::pair<PyObject*, Cells>> columns;
  for (std::size_t row = 0; row < infos.size(); ++row) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; infos[row] && PyDict_Next(infos[row], &at, &key, &value);) {
      const auto has_key = [&](const auto& column) { return column.first == key; };
      auto column = std::find_if(columns.begin(), columns.end(), has_key);
      if (column == columns.end()) {
        // One that starts with an underscore may be another's mask.
        if (!PyUnicode_CheckExact(key) || PyUnicode_GET_LENGTH(key) == 0 ||
            PyUnicode_READ_CHAR(key, 0) == '_' || columns.size() == kMostKeys) {
          return {};
        }
        column = std::find_if(columns.begin(), columns.end(), [&](const auto& each) {
          return PyUnicode_Compare(each.first, key) == 0;
        });
      }
      if (column == columns.end()) column = columns.emplace(column, key, Cells(infos.size()));
      column->second[row] = value;
    }
  }

  py::dict batched;
  const py::str underscore("_");
  for (const auto& [key, cells] : columns) {
    const py::object column = column_of_cells(key, cells);
    if (!column) return {};
    batched[key] = column;
    batched[checked(PyUnicode_Concat(underscore.ptr(), key))] =
        filled_column<bool>(NumpyTypes::get().flag, cells, [](PyObject*) { return true; });
  }
  return std::move(batched);
}

}  // namespace

py::object batch_plain_infos(const py::list& infos) {
  Cells cells;
  cells.reserve(infos.size());
  for (const py::handle info : infos) {
    if (!PyDict_CheckExact(info.ptr())) return py::none();
    cells.push_back(info.ptr());
  }
  py::object batched = batch_cells(cells);
  return batched ? batched : py::none();
}

}  // namespace envbatch
