// The envs' own, checked copy of the caller's actions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/aligned.hpp"
#include "core/envs.hpp"

namespace envbatch {

// Envs index tables with their actions, and another thread of the caller's may change its array
// at any moment. So envs read only this copy.
class ActionBuffer {
 public:
  ActionBuffer(ActionSpace space, std::size_t size);

  Actions actions() const { return {discrete_.data(), continuous_.data()}; }

  // Copies rows `first_row` onwards of `rows`, which holds int64 for a discrete space and float32
  // for a continuous one. Returns false if an action is out of range or NaN.
  bool fill(EnvSet envs, const void* rows, std::size_t first_row);

 private:
  ActionSpace space_;
  AlignedVector<std::int32_t> discrete_;
  AlignedVector<float> continuous_;
};

}  // namespace envbatch
