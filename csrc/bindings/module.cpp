// The extension module envbatch._core; _core.pyi documents it. Python code turns what users pass
// into clean arrays and words the errors. The checks here are those that memory safety needs.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/kernels.hpp"
#include "bindings/plugins.hpp"
#include "bindings/pool.hpp"
#include "bindings/replay.hpp"
#include "bindings/workers.hpp"
#include "core/cpus.hpp"
#include "core/platform.hpp"
#include "envs/catalog.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace envbatch;

  module.def("instruction_sets", &instruction_sets);
  module.def("allowed_cpus", &allowed_cpus);
  module.def("physical_memory", &physical_memory);
  module.def("atari_games", &atari_games);
  bind_pool(module);
  bind_workers(module);
  bind_kernels(module);
  bind_plugins(module);
  replay::bind(module);
}
