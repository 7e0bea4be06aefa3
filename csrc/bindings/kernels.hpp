// The wrappers' kernels, on NumPy arrays.
#pragma once

#include <pybind11/pybind11.h>

#include <string>

#include "transforms/kernels.hpp"

namespace envbatch {

// Throws std::invalid_argument unless this processor runs them.
const Kernels& kernels_for(const std::string& instruction_set);

void bind_kernels(pybind11::module_& module);

}  // namespace envbatch
