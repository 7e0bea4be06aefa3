// The native parts of replay: its rows, its sum tree and mapped files.
#pragma once

#include <pybind11/pybind11.h>

namespace envbatch::replay {

void bind(pybind11::module_& module);
void bind_sum_tree(pybind11::module_& module);

}  // namespace envbatch::replay
