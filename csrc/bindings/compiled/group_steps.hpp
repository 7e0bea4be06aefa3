// The steps of a group of lifted envs, for a compiled program.
//
// Python may reach for any of their wrappers at any time, and the GIL no longer keeps it out. So
// the steps hold a claim on the group and its chains, which whatever touches one ends. The next
// step then goes through Python, and takes the claim again.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "bindings/compiled/native_steps.hpp"

namespace envbatch::compiled {

// The outputs are the observations' parts, and then the values and the mask of each of the infos.
// A part is its key or None, and an empty array of its type. An info is a tuple of keys.
std::shared_ptr<NativeSteps> steps_of_group(const pybind11::object& group,
                                            const pybind11::list& parts,
                                            const pybind11::list& infos);

}  // namespace envbatch::compiled
