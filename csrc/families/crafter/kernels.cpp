#include "families/crafter/kernels.hpp"

#include "core/envs.hpp"
#include "families/crafter/light.hpp"
#include "families/crafter/sketch.hpp"

namespace envbatch::ENVBATCH_ISA {
namespace crafter_kernels {

// Flattened, so that no copy of the generator's code from another instruction set is called.
[[gnu::flatten]] void take_words(Draws& draws, std::uint32_t* words, std::size_t count) {
  draws.take_words(words, count);
}

constexpr Kernels kKernels{kPatchWidth,  kPatchHeight,   sketch,    take_words,
                           light_by_day, light_by_night, close_eyes};

}  // namespace crafter_kernels

std::unique_ptr<Envs> make_crafter(const Setup& setup) {
  return crafter::make_with(crafter_kernels::kKernels, setup);
}

}  // namespace envbatch::ENVBATCH_ISA
