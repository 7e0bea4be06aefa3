// Working memory for one thread. It stays in that thread's cache from one env to the next, and is
// too large for the stacks that some systems give to threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/aligned.hpp"

namespace envbatch::ENVBATCH_ISA {

// Each `Owner` has memory of its own, which is valid until that owner asks again.
template <class Owner> std::uint8_t* scratch(std::size_t bytes) {
  thread_local AlignedVector<std::uint8_t> memory;
  if (memory.size() < bytes) memory.resize(bytes);
  return memory.data();
}

}  // namespace envbatch::ENVBATCH_ISA
