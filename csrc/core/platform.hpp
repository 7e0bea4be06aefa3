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

// Starts a thread that kills this process's group once `parent` is no longer its parent. The
// kernel's own signal for that comes when the thread that started the process ends, which may be
// much sooner.
void end_with_parent(int parent);

}  // namespace envbatch
