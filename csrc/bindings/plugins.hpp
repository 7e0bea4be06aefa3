// What Python needs to know of a plugin before it makes a pool.
#pragma once

#include <pybind11/pybind11.h>

namespace envbatch {

void bind_plugins(pybind11::module_& module);

}  // namespace envbatch
