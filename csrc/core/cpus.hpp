// Which CPUs the engine's threads may run on.
//
// With OMP_PROC_BIND, an OpenMP runtime such as torch's binds the main thread to one CPU, and every
// thread and process that it starts would inherit that. The runtime still knows the whole set.
#pragma once

#include <thread>
#include <vector>

namespace envbatch {

// Those of the calling thread, unless OpenMP has bound it. Empty where the system does not say.
std::vector<int> allowed_cpus();

// Gives those to a thread that the calling one has started.
void unbind(std::thread& thread);

}  // namespace envbatch
