#include "envs/catalog.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/platform.hpp"

// CMake writes catalog.inc, with a line for each env file and instruction set. The files cannot
// register themselves: that would run AVX-512 code on loading, whatever the processor.
#define ENVBATCH_ENV(isa, name)                    \
  namespace envbatch::isa {                        \
  std::unique_ptr<Envs> make_##name(const Setup&); \
  extern const Kernels kKernels;                   \
  }
#include "catalog.inc"
#undef ENVBATCH_ENV

namespace envbatch::generic::atari {
std::vector<std::string> game_names();
}

namespace envbatch {

namespace {

void require_usable(const std::string& instruction_set) {
  const std::vector<std::string> usable = instruction_sets();
  if (std::find(usable.begin(), usable.end(), instruction_set) == usable.end()) {
    throw std::invalid_argument("this processor cannot run " + instruction_set);
  }
}

}  // namespace

std::vector<std::string> atari_games() { return generic::atari::game_names(); }

const Kernels& kernels_for(const std::string& instruction_set) {
  require_usable(instruction_set);
#define ENVBATCH_ENV(isa, name) \
  if (instruction_set == #isa) return isa::kKernels;
#include "catalog.inc"
#undef ENVBATCH_ENV
  return generic::kKernels;
}

std::unique_ptr<Envs> make_envs(const std::string& kind, const std::string& instruction_set,
                                const Setup& setup) {
  require_usable(instruction_set);
  if (kind == "mujoco") return make_mujoco(setup);
  if (kind == "plugin") return make_plugin(setup);
#define ENVBATCH_ENV(isa, name) \
  if (kind == #name && instruction_set == #isa) return isa::make_##name(setup);
#include "catalog.inc"
#undef ENVBATCH_ENV
  throw std::invalid_argument("there is no native env named " + kind);
}

}  // namespace envbatch
