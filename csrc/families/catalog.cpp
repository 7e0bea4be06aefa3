#include "families/catalog.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/platform.hpp"

// CMake writes catalog.inc, with a line for each kind and instruction set. The files cannot
// register themselves: that would run AVX-512 code on loading, whatever the processor.
#define ENVBATCH_ENV(isa, name)                    \
  namespace envbatch::isa {                        \
  std::unique_ptr<Envs> make_##name(const Setup&); \
  }
#include "catalog.inc"
#undef ENVBATCH_ENV

namespace envbatch {

std::unique_ptr<Envs> make_envs(const std::string& kind, const std::string& instruction_set,
                                const Setup& setup) {
  require_instruction_set(instruction_set);
  const std::vector<std::string> usable = instruction_sets();
  for (auto set = std::find(usable.begin(), usable.end(), instruction_set); set != usable.end();
       ++set) {
#define ENVBATCH_ENV(isa, name) \
  if (kind == #name && *set == #isa) return isa::make_##name(setup);
#include "catalog.inc"
#undef ENVBATCH_ENV
  }
  throw std::invalid_argument("there is no native env named " + kind);
}

}  // namespace envbatch
