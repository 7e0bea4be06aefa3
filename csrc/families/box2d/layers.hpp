// A task as a single env. It steps the world of a Python env, whose own code resets it.
#pragma once

#include <memory>
#include <string>

#include "families/box2d/task.hpp"

namespace envbatch::box2d {

class WorldLayer : public single::Layer {
 public:
  // The task's state and the last observation.
  virtual const std::vector<Field>& fields() = 0;
  // Until `attach` it takes no step.
  virtual void detach() = 0;
  // Call it once the fields are written. Throws std::invalid_argument if they are unsafe.
  virtual void attach(const Parts& parts) = 0;

 protected:
  using Layer::Layer;
};

std::shared_ptr<WorldLayer> make_layer(const std::string& kind,
                                       const std::shared_ptr<single::Chain>& chain,
                                       const Setup& setup);

}  // namespace envbatch::box2d
