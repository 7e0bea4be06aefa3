// The pool of native envs, and its errors.
#pragma once

#include <pybind11/pybind11.h>

namespace envbatch {

void bind_pool(pybind11::module_& module);

}  // namespace envbatch
