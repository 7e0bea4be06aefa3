// Finds native envs by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/envs.hpp"
#include "transforms/kernels.hpp"

namespace envbatch {

// `kind` is the name of the env's source file, and `instruction_set` one of instruction_sets().
std::unique_ptr<Envs> make_envs(const std::string& kind, const std::string& instruction_set,
                                const Setup& setup);

// Their time goes into another library, so they are compiled only once.
std::unique_ptr<Envs> make_mujoco(const Setup& setup);
std::unique_ptr<Envs> make_plugin(const Setup& setup);

const Kernels& kernels_for(const std::string& instruction_set);

// Named as ale-py's ROM files are, such as "ms_pacman".
std::vector<std::string> atari_games();

}  // namespace envbatch
