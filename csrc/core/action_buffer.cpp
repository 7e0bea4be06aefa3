#include "core/action_buffer.hpp"

namespace envbatch {
namespace {

bool copy_discrete(const std::int64_t* from, std::int32_t* to, std::size_t count,
                   std::uint64_t last) {
  // The top bit is set by an action below 0 or above the last. This form vectorises everywhere.
  std::uint64_t signs = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const auto action = static_cast<std::uint64_t>(from[index]);
    signs |= action | (last - action);
    to[index] = static_cast<std::int32_t>(action);
  }
  return signs >> 63 == 0;
}

bool copy_continuous(const float* from, float* to, std::size_t count) {
  std::int32_t any_nan = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const float action = from[index];
    any_nan |= action != action;
    to[index] = action;
  }
  return !any_nan;
}

}  // namespace

ActionBuffer::ActionBuffer(ActionSpace space, std::size_t size)
    : space_(space),
      discrete_(space.is_discrete() ? size : 0),
      continuous_(space.is_discrete() ? 0 : size * space.width) {}

bool ActionBuffer::fill(EnvSet envs, const void* rows, std::size_t first_row) {
  const auto copy = [&](std::size_t row, std::size_t env, std::size_t count) {
    if (space_.is_discrete()) {
      return copy_discrete(static_cast<const std::int64_t*>(rows) + row, &discrete_[env], count,
                           space_.choices - 1);
    }
    const std::size_t width = space_.width;
    return copy_continuous(static_cast<const float*>(rows) + row * width, &continuous_[env * width],
                           count * width);
  };

  if (envs.is_range()) return envs.size() == 0 || copy(first_row, envs[0], envs.size());
  for (std::size_t index = 0; index < envs.size(); ++index) {
    if (!copy(first_row + index, envs[index], 1)) return false;
  }
  return true;
}

}  // namespace envbatch
