// The wrappers' kernels, on NumPy arrays.
#pragma once

#include <pybind11/pybind11.h>

namespace envbatch {

void bind_kernels(pybind11::module_& module);

}  // namespace envbatch
