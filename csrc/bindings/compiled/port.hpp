// Where a compiled program's calls reach a batch of envs.
//
// Such a program runs calls in whatever order their arguments allow. So each call gives a new
// state, which is the port's number and a count, and a step is taken only with the newest.
#pragma once

#include <cstdint>
#include <string>

#include "bindings/compiled/buffer.hpp"

namespace pybind11 {
class module_;
}

namespace envbatch::compiled {

// adapters/_jax/server.py has the same. All others are kinds of reset.
constexpr std::uint32_t kStepVerb = 0;

// From any thread, without the GIL. A step's first argument is a state, and so is every call's
// first result. Gives what went wrong, or nothing.
std::string call_port(std::uint32_t number, std::uint32_t verb, Buffers arguments, Buffers results);

// The function that XLA calls, or null if the build had no headers for it.
void* xla_handler();

void bind(pybind11::module_& module);

}  // namespace envbatch::compiled
