// Grey and resize for the wrappers' images, whose channels lie side by side and not in planes.
#pragma once

#include "transforms/grey.hpp"
#include "transforms/kernels.hpp"

namespace envbatch::ENVBATCH_ISA {

template <GreyFormula Formula>
void interleaved_to_grey(const std::uint8_t* rgb, std::size_t pixels, std::uint8_t* out);
std::unique_ptr<ImageResizer> make_resizer(ImageSizes sizes);

}  // namespace envbatch::ENVBATCH_ISA
