// Single envs' infos as one batched info, for the usual kinds of value. See _vector/infos.py.
#pragma once

#include <pybind11/pybind11.h>

namespace envbatch {

// Takes a dictionary for each env. Gives None if some key or value needs Python's general code.
pybind11::object batch_plain_infos(const pybind11::list& infos);

}  // namespace envbatch
