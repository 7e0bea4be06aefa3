// The few calls that differ between operating systems and processors.
#pragma once

#include <string>
#include <vector>

namespace envbatch {

// Changes in the child of a fork. Unlike the process id, it costs no system call to read.
unsigned fork_generation();

// Tells the processor that this thread is waiting in a loop.
void spin_hint();

// The instruction sets that this build has and this processor runs, best first.
std::vector<std::string> instruction_sets();

}  // namespace envbatch
