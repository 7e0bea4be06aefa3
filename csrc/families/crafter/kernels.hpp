// The loops that are compiled for each instruction set. All sets give the same results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace envbatch {
class Envs;
struct Setup;
}  // namespace envbatch

namespace envbatch::crafter {

class Draws;
class Shuffle;
struct SurveyPlan;

// Red is the lowest byte, and the highest is unused.
using Pixel = std::uint32_t;

struct Kernels {
  // How many cells `sketch` takes at once.
  int patch_width, patch_height;
  // Writes each cell's Ground as float32 gives it, or kUnsure.
  void (*sketch)(const SurveyPlan& plan, const Shuffle& shuffle, float margin,
                 std::uint8_t* grounds);

  void (*take_words)(Draws& draws, std::uint32_t* words, std::size_t count);
  void (*light_by_day)(const Pixel* from, Pixel* to, std::size_t count, double daylight);
  void (*light_by_night)(Pixel* pixels, const std::uint32_t* words, const double* vignette,
                         std::size_t count, double daylight);
  void (*close_eyes)(Pixel* pixels, std::size_t count);
};

std::unique_ptr<Envs> make_with(const Kernels& kernels, const Setup& setup);

}  // namespace envbatch::crafter
