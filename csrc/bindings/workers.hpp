// What worker processes and their pool need from C++.
#pragma once

#include <pybind11/pybind11.h>

namespace envbatch {

void bind_workers(pybind11::module_& module);

}  // namespace envbatch
