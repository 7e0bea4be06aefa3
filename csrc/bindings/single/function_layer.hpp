// The layer of a wrapper that applies a Python function, its `func`, to observations or rewards.
#pragma once

#include "bindings/single/slot.hpp"

namespace envbatch {

// `like` has the dtype and shape of the observations that it gives, or is None if it takes rewards.
std::shared_ptr<single::Layer> make_function_layer(PythonSlot& slot, const py::object& like);

}  // namespace envbatch
