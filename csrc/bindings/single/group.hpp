// Steps a list of single envs together: the native ones on threads, and the others through Python.
#pragma once

#include <pybind11/pybind11.h>

namespace envbatch {

void bind_group(pybind11::module_& module);

}  // namespace envbatch
