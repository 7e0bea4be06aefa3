// Actions, observations, rewards and infos between a chain and Python, with Python's own types.
#pragma once

#include <pybind11/numpy.h>

#include <optional>
#include <vector>

#include "single/layer.hpp"

namespace envbatch {

namespace py = pybind11;

// NumPy's scalar types and their dtypes.
struct NumpyTypes {
  static const NumpyTypes& get();

  py::dtype float64, float32, int64, flag;
  PyTypeObject *float64_scalar, *float32_scalar, *int64_scalar, *array;
};

py::object checked(PyObject* made);
py::array empty_array(const py::dtype& dtype, const std::vector<std::size_t>& shape);
// Whether it is a plain, packed array of this dtype and shape.
bool is_array_of(py::handle value, const py::dtype& dtype, const std::vector<std::size_t>& shape);
single::Form form_of(const py::array& array);

// Gives nothing for an action of which only Python knows what an env would make. `storage` holds
// the values of a continuous one.
std::optional<single::Action> action_of(py::handle value, ActionSpace space,
                                        std::vector<double>& storage);
// The same, for values at an address.
std::optional<single::Action> action_at(const void* values, bool is_wide, std::size_t width,
                                        std::vector<double>& storage);

std::optional<single::Reward> reward_of(py::handle value);
// Throws ValueError for one of another type.
single::Reward::Kind kind_of_reward(py::handle example);
py::object to_python(single::Reward reward);
py::object observation_of(single::Layer& layer, const py::dtype& dtype);
py::object observation_in(const single::Form& form, const py::dtype& dtype, const void* bytes);

// One key of the innermost env's infos.
class InfoEntry {
 public:
  // Its values are of the example's type, and start at `offset` in the chain's. A tuple
  // stands for any of its items, and the value is the item's index. A dictionary's entries
  // have their values one after another.
  InfoEntry(py::object key, std::size_t offset, py::handle example);

  void add(const single::Info& info, py::dict& to) const;

  struct Place {
    std::size_t offset, count;
    // What each index stands for, if the value is one. NaN is for what is no number.
    std::vector<double> choices;
  };
  // Of the value under these keys, from the `depth`th on.
  static std::optional<Place> find(const std::vector<InfoEntry>& entries, const py::tuple& keys,
                                   std::size_t depth = 0);

 private:
  enum Kind { kFloat, kInt, kBool, kChoice, kScalar, kArray, kDict };

  py::object key_;
  std::size_t offset_;
  Kind kind_;
  single::Form form_;
  py::dtype dtype_;
  py::tuple choices_;
  std::vector<InfoEntry> entries_;
};

}  // namespace envbatch
