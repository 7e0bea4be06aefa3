// Lets Python run while the engine works.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <thread>

namespace envbatch {

// Calls `work` while other Python threads run.
template <class Work> void without_gil(const Work& work) {
  std::exception_ptr failure;
  PyThreadState* const thread = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // Before 3.14, Python ends a daemon thread here during shutdown by unwinding its stack, which
    // would run our destructors without the GIL. Wait for the process to exit, as 3.14 does.
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace envbatch
