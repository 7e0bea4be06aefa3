#include "families/plugin/plugin.hpp"

#include <stdexcept>

namespace envbatch {
namespace {

constexpr double kMostBytes = 1 << 30;
constexpr std::uint32_t kMostTextBytes = 1 << 16;
constexpr Type kTypes[] = {type_of<float>(), type_of<double>(), type_of<std::uint8_t>(),
                           type_of<std::int32_t>(), type_of<std::int64_t>()};

void require(bool condition, const std::string& problem) {
  if (!condition) throw std::invalid_argument(problem);
}

void check_space(const std::string& name, const envbatch_space& space) {
  if (space.choices > 0) return;
  require(space.dtype >= 0 && space.dtype <= ENVBATCH_INT64, name + " has an unknown dtype");
  require(space.ndim >= 1 && space.ndim <= 4, name + " needs choices, or 1 to 4 dimensions");
  double bytes = kTypes[space.dtype].bytes;
  for (std::uint32_t axis = 0; axis < space.ndim; ++axis) bytes *= space.shape[axis];
  require(bytes >= 1 && bytes <= kMostBytes, name + " must take from 1 byte to 1 GiB");
}

}  // namespace

const envbatch_plugin& checked_plugin(std::uintptr_t address) {
  const auto& plugin = *reinterpret_cast<const envbatch_plugin*>(address);
  require(plugin.version >= 1 && plugin.version <= ENVBATCH_PLUGIN_VERSION,
          "it was built for plugin version " + std::to_string(plugin.version) +
              ", and this envbatch has version " + std::to_string(ENVBATCH_PLUGIN_VERSION));
  require(plugin.name, "its name is null");
  require(plugin.describe, "its describe is null");
  require(plugin.reset, "its reset is null");
  require(plugin.step, "its step is null");
  require(plugin.observe, "its observe is null");
  return plugin;
}

envbatch_description describe_plugin(const envbatch_plugin& plugin,
                                     const std::vector<double>& parameters) {
  require(parameters.size() == parameters_of(plugin).size(), "wrong number of parameters");
  envbatch_description description{};
  if (const char* problem = plugin.describe(parameters.data(), &description))
    require(false, problem);
  const envbatch_space& action = description.action;
  const std::vector<envbatch_entry> entries = entries_of(description);
  require(!entries.empty(), "its list of entries is empty");
  for (const envbatch_entry& entry : entries) {
    const std::string name =
        description.entries ? std::string("its entry ") + entry.name : "its observation";
    require(entry.text_bytes <= kMostTextBytes, name + " may have at most 65,536 text_bytes");
    if (entry.text_bytes == 0) check_space(name, entry.space);
  }
  check_space("its action", action);
  require(action.choices > 0 || (action.dtype == ENVBATCH_FLOAT32 && action.ndim == 1),
          "its action must be discrete, or float32 with one dimension");
  require(description.state_bytes >= 1 && description.state_bytes <= kMostBytes,
          "its state_bytes must be from 1 to 1 GiB");
  require(description.step_nanoseconds >= 0.1 && description.step_nanoseconds <= 1e12,
          "its step_nanoseconds must be from 0.1 to 1e12");
  return description;
}

std::vector<envbatch_parameter> parameters_of(const envbatch_plugin& plugin) {
  std::vector<envbatch_parameter> parameters;
  for (auto* next = plugin.parameters; next && next->name; ++next) parameters.push_back(*next);
  return parameters;
}

std::vector<envbatch_entry> entries_of(const envbatch_description& description) {
  if (!description.entries) return {{"observation", description.observation, 0}};
  std::vector<envbatch_entry> entries;
  for (auto* next = description.entries; next->name; ++next) entries.push_back(*next);
  return entries;
}

Column column_of(const envbatch_entry& entry) {
  const envbatch_space& space = entry.space;
  if (entry.text_bytes > 0) return text_column(entry.name, entry.text_bytes);
  if (space.choices > 0) return column<std::int64_t>(entry.name);
  return {entry.name, kTypes[space.dtype], {space.shape, space.shape + space.ndim}};
}

}  // namespace envbatch
