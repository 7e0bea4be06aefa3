#include "families/dm_control/rules.hpp"

#include <sstream>

namespace envbatch::dm_control {
namespace {

std::unique_ptr<Task> make_task(const Setup& setup) {
  for (MakeTask* const make : {make_pole, make_runner, make_reacher, make_swimmer, make_hand}) {
    if (auto task = make(setup.blobs.at("task"), Settings(setup))) return task;
  }
  throw std::invalid_argument("there is no task named " + setup.blobs.at("task"));
}

}  // namespace

Rules::Rules(const Setup& setup)
    : task(make_task(setup)),
      name(setup.blobs.at("id")),
      frames(static_cast<int>(setup.tables.at("frames").at(0))),
      repeats(static_cast<int>(setup.tables.at("repeats").at(0))),
      observation_size(Settings(setup).index("observation_size")),
      step_limit_(setup.tables.at("step_limit").at(0)) {
  const Settings settings(setup);
  std::istringstream keys(setup.blobs.at("entries"));
  for (std::string key; keys >> key;) {
    // Each piece is a start and a size.
    const std::vector<std::size_t> pieces = settings.indices("pieces of " + key);
    std::size_t filled = 0;
    for (std::size_t at = 0; at + 1 < pieces.size(); at += 2) {
      if (pieces[at] + pieces[at + 1] > observation_size) throw std::out_of_range(key);
      pieces_.push_back({entries.size(), filled, pieces[at], pieces[at + 1]});
      filled += pieces[at + 1];
    }
    entries.push_back(column<double>(key, settings.indices("shape of " + key)));
    if (entries.back().row_bytes() != filled * sizeof(double)) throw std::out_of_range(key);
  }
}

}  // namespace envbatch::dm_control
