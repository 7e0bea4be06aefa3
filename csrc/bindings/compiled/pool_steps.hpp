// A pool's steps, for a compiled program. The results are the pool's columns, less those of text.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "bindings/compiled/native_steps.hpp"
#include "core/guarded_pool.hpp"

namespace envbatch::compiled {

// `moves` counts Python's own resets and steps. It and the pool belong to `owner`.
std::shared_ptr<NativeSteps> steps_of(GuardedPool& pool, const std::uint64_t& moves,
                                      pybind11::object owner);

}  // namespace envbatch::compiled
