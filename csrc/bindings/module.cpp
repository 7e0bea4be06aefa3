// The extension module envbatch._core; _core.pyi documents it. Python code turns what users pass
// into clean arrays and words the errors. The checks here are those that memory safety needs.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/compiled/port.hpp"
#include "bindings/kernels.hpp"
#include "bindings/pool.hpp"
#include "bindings/replay.hpp"
#include "bindings/single/group.hpp"
#include "bindings/single/slot.hpp"
#include "bindings/workers.hpp"
#include "core/cpus.hpp"
#include "core/platform.hpp"

// CMake writes this list, with a line for each file in bindings/families.
#define ENVBATCH_FAMILY(name)           \
  namespace envbatch {                  \
  void bind_##name(pybind11::module_&); \
  }
#include "family_bindings.inc"
#undef ENVBATCH_FAMILY

PYBIND11_MODULE(_core, module) {
  using namespace envbatch;

  module.def("instruction_sets", &instruction_sets);
  module.def("allowed_cpus", &allowed_cpus);
  module.def("physical_memory", &physical_memory);
  compiled::bind(module);
  bind_pool(module);
  bind_single(module);
  bind_group(module);
  bind_workers(module);
  bind_kernels(module);
  replay::bind(module);
#define ENVBATCH_FAMILY(name) bind_##name(module);
#include "family_bindings.inc"
#undef ENVBATCH_FAMILY
}
