#include "core/guarded_pool.hpp"

#include <cstdio>
#include <exception>

namespace envbatch {

const char* step_pool(GuardedPool* pool, const void* actions, Results results) noexcept {
  try {
    const auto lease = pool->lease();
    lease->step(actions, results);
    lease->batch().complete_final_outputs(results);
    return nullptr;
  } catch (const std::exception& error) {
    thread_local char message[512];
    std::snprintf(message, sizeof message, "%s", error.what());
    return message;
  }
}

}  // namespace envbatch
