// The envs' own, checked copy of the caller's actions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "core/aligned.hpp"
#include "core/envs.hpp"

namespace envbatch {

struct InvalidAction : std::invalid_argument {
  InvalidAction() : std::invalid_argument("an action is out of range or NaN") {}
};

// Envs index tables with their actions, and another thread of the caller's may change its array
// at any moment. So envs read only this copy.
class ActionBuffer {
 public:
  ActionBuffer(ActionSpace space, std::size_t size);

  Actions actions() const { return {discrete_.data(), continuous_.data(), wide_.data()}; }

  // `rows` holds int64 for a discrete space and the space's floats for a continuous one.
  // Whether rows [begin, end) are free of NaN and of actions that are out of range.
  bool accepts(const void* rows, std::size_t begin, std::size_t end) const;
  // Gives these envs the rows from `first_row` on. Throws InvalidAction unless it accepts them.
  void fill(EnvSet envs, const void* rows, std::size_t first_row);

 private:
  ActionSpace space_;
  AlignedVector<std::int32_t> discrete_;
  AlignedVector<float> continuous_;
  AlignedVector<double> wide_;
};

}  // namespace envbatch
