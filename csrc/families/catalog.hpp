// Finds native envs by their kind.
#pragma once

#include <memory>
#include <string>

#include "core/envs.hpp"

namespace envbatch {

// `instruction_set` is one of instruction_sets(). A kind that is not compiled for it runs on the
// best below it.
std::unique_ptr<Envs> make_envs(const std::string& kind, const std::string& instruction_set,
                                const Setup& setup);

}  // namespace envbatch
