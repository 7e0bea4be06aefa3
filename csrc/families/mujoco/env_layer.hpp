// A MuJoCo task as the innermost layer of a chain. It steps the Gymnasium env's own model and data.
#pragma once

#include "single/layer.hpp"

namespace envbatch::mujoco {

std::shared_ptr<single::Layer> make_env_layer(std::shared_ptr<single::Chain> chain,
                                              const Setup& setup, single::Reward::Kind reward_kind);

}  // namespace envbatch::mujoco
