// What Python needs to know of the Atari games before it makes a pool.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "families/atari/games/game.hpp"

namespace envbatch {

void bind_atari(pybind11::module_& module) {
  module.def("atari_games", &generic::atari::game_names);
}

}  // namespace envbatch
