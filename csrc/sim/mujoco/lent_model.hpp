// What single envs on our own engine need, as each has a model of its own that a script may edit.
#pragma once

#include <cstring>
#include <map>
#include <utility>

#include "sim/mujoco/fast_physics.hpp"

namespace envbatch::mujoco {

// The same object for all the envs that can step together, which is when the models and these
// settings are equal. Python makes the layers, so only one thread is ever here.
inline std::shared_ptr<const FastPhysics> shared_physics(const Setup& setup,
                                                         std::vector<double> settings) {
  static std::map<std::pair<std::string, std::vector<double>>, std::weak_ptr<const FastPhysics>>
      known;
  for (auto each = known.begin(); each != known.end();) {
    each = each->second.expired() ? known.erase(each) : std::next(each);
  }
  const std::vector<double>& model = setup.tables.at("rigid_model");
  settings.push_back(setup.tables.at("rigid_bits").at(0));
  settings.insert(settings.end(), model.begin(), model.end());
  auto& entry = known[{setup.instruction_set, std::move(settings)}];
  auto physics = entry.lock();
  if (!physics) entry = physics = std::make_shared<FastPhysics>(setup);
  return physics;
}

// The bytes of a model from which the engine's was made.
class Structure {
 public:
  explicit Structure(const Setup& setup) : parts_(setup.borrowed.at("structure")) {
    for (const Borrowed part : parts_) {
      as_described_.append(reinterpret_cast<const char*>(part.address), part.size);
    }
  }

  // False once a script has changed more of the model than its constants.
  bool is_as_described() const {
    const char* next = as_described_.data();
    return std::all_of(parts_.begin(), parts_.end(), [&](Borrowed part) {
      return !std::memcmp(reinterpret_cast<const void*>(part.address),
                          std::exchange(next, next + part.size), part.size);
    });
  }

 private:
  const std::vector<Borrowed> parts_;
  std::string as_described_;
};

}  // namespace envbatch::mujoco
