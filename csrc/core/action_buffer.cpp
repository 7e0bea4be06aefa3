#include "core/action_buffer.hpp"

namespace envbatch {
namespace {

// Reads each of `count` rows once, hands `keep` each value's offset and the value, and says whether
// all were valid. Both loops have a form that baseline x86-64 can vectorise.
template <class Keep>
bool scan(ActionSpace space, const void* rows, std::size_t first, std::size_t count, Keep keep) {
  if (space.is_discrete()) {
    const std::uint64_t* actions = static_cast<const std::uint64_t*>(rows) + first;
    const std::uint64_t last = space.choices - 1;
    std::uint64_t signs = 0;  // the top bit is set by an action below 0 or above the last
    for (std::size_t index = 0; index < count; ++index) {
      const std::uint64_t action = actions[index];
      signs |= action | (last - action);
      keep(index, static_cast<std::int32_t>(action));
    }
    return signs >> 63 == 0;
  }
  const auto scan_floats = [&](const auto* actions) {
    std::int32_t any_nan = 0;
    for (std::size_t index = 0; index < count * space.width; ++index) {
      const auto action = actions[first * space.width + index];
      any_nan |= action != action;
      keep(index, action);
    }
    return !any_nan;
  };
  return space.is_wide ? scan_floats(static_cast<const double*>(rows))
                       : scan_floats(static_cast<const float*>(rows));
}

}  // namespace

ActionBuffer::ActionBuffer(ActionSpace space, std::size_t size)
    : space_(space),
      discrete_(space.is_discrete() ? size : 0),
      continuous_(space.is_discrete() || space.is_wide ? 0 : size * space.width),
      wide_(space.is_wide ? size * space.width : 0) {}

bool ActionBuffer::accepts(const void* rows, std::size_t begin, std::size_t end) const {
  return scan(space_, rows, begin, end - begin, [](std::size_t, auto) {});
}

void ActionBuffer::fill(EnvSet envs, const void* rows, std::size_t first_row) {
  const std::size_t run = envs.is_range() ? envs.size() : 1;
  for (std::size_t index = 0; index < envs.size(); index += run) {
    const auto keep = [discrete = discrete_.data(), continuous = continuous_.data(),
                       wide = wide_.data(),
                       start = envs[index] * space_.width](std::size_t offset, auto action) {
      if constexpr (std::is_integral_v<decltype(action)>) {
        discrete[start + offset] = action;
      } else if constexpr (std::is_same_v<decltype(action), float>) {
        continuous[start + offset] = action;
      } else {
        wide[start + offset] = action;
      }
    };
    if (!scan(space_, rows, first_row + index, run, keep)) throw InvalidAction();
  }
}

}  // namespace envbatch
