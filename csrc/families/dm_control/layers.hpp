// A task as one env, on the model and data of the Python env itself. Python runs its resets, which
// come once in a thousand steps, with whatever generator the script has given it.
#pragma once

#include "single/layer.hpp"

namespace envbatch::dm_control {

std::shared_ptr<single::Layer> make_layer(std::shared_ptr<single::Chain> chain, const Setup& setup,
                                          single::Reward::Kind reward_kind);

// Fast physics writes only what the task reads. This has MuJoCo fill in the rest of the data.
void complete_data(single::Layer& fast_layer);
// Whether the model is still the one that the layer was made for, but for its constants.
bool is_as_described(const single::Layer& fast_layer);

}  // namespace envbatch::dm_control
