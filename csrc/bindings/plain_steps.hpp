// Steps a worker's Python envs, and stores the results that need no thought. For an env as quick as
// CartPole, doing that in Python costs an eighth of the time.
#pragma once

#include <algorithm>
#include <cstring>

#include "bindings/arrays.hpp"

namespace envbatch {

class PlainSteps {
 public:
  // The arrays are packed, and have a row for every env.
  PlainSteps(py::dict envs, py::array observations, py::array rewards, py::array terminated,
             py::array truncated, py::array has_ended, bool resets_at_once)
      : envs_(std::move(envs)),
        observations_(std::move(observations)),
        rewards_(std::move(rewards)),
        terminated_(std::move(terminated)),
        truncated_(std::move(truncated)),
        has_ended_(std::move(has_ended)),
        resets_at_once_(resets_at_once) {}

  // `actions` has a row for each env from `first` on. Gives what is left for Python, by env: None
  // if it is due a reset, and otherwise a pair of what its step returned and what it raised.
  py::dict run(py::ssize_t first, const py::array& actions) {
    py::dict left;
    for (py::ssize_t row = 0; row < actions.shape(0); ++row) {
      const py::int_ env(first + row);
      if (*static_cast<const bool*>(has_ended_.data(first + row))) {
        left[env] = py::none();
        continue;
      }
      const auto action = py::reinterpret_steal<py::object>(PySequence_GetItem(actions.ptr(), row));
      if (!action) throw py::error_already_set();
      const py::object instance = envs_[env];
      const auto outcome = py::reinterpret_steal<py::object>(
          PyObject_CallMethodOneArg(instance.ptr(), step_.ptr(), action.ptr()));
      if (!outcome) {
        const py::error_already_set error;
        if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
        left[env] = py::make_tuple(py::none(), error.value());
      } else if (!store(first + row, outcome.ptr())) {
        left[env] = py::make_tuple(outcome, py::none());
      }
    }
    return left;
  }

 private:
  bool store(py::ssize_t env, PyObject* outcome) {
    if (!PyTuple_Check(outcome) || PyTuple_GET_SIZE(outcome) != 5) return false;
    const auto item = [outcome](int index) { return PyTuple_GET_ITEM(outcome, index); };
    if (!PyDict_Check(item(4)) || PyDict_GET_SIZE(item(4)) > 0 || !fits(item(0))) return false;
    if (!PyFloat_Check(item(1)) || !PyBool_Check(item(2)) || !PyBool_Check(item(3))) return false;
    const bool terminated = item(2) == Py_True, truncated = item(3) == Py_True;
    if (resets_at_once_ && (terminated || truncated)) return false;

    const auto observation = py::reinterpret_borrow<py::array>(item(0));
    std::memcpy(observations_.mutable_data(env), observation.data(), observation.nbytes());
    *static_cast<double*>(rewards_.mutable_data(env)) = PyFloat_AS_DOUBLE(item(1));
    *static_cast<bool*>(terminated_.mutable_data(env)) = terminated;
    *static_cast<bool*>(truncated_.mutable_data(env)) = truncated;
    return true;
  }

  bool fits(py::handle value) const {
    if (!py::isinstance<py::array>(value)) return false;
    const auto array = py::reinterpret_borrow<py::array>(value);
    return array.dtype().equal(observations_.dtype()) && array.flags() & py::array::c_style &&
           std::equal(array.shape(), array.shape() + array.ndim(), observations_.shape() + 1,
                      observations_.shape() + observations_.ndim());
  }

  py::dict envs_;
  py::array observations_, rewards_, terminated_, truncated_, has_ended_;
  bool resets_at_once_;
  py::object step_ = py::reinterpret_steal<py::object>(PyUnicode_InternFromString("step"));
};

}  // namespace envbatch
