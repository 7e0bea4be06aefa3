#include "core/errors.hpp"

namespace envbatch {
namespace {

// For callers in C++, by cause.
constexpr const char* kSummaries[] = {
    "not reset: ",
    "ended, and not reset: ",
    "sent, and not received: ",
    "nothing was sent",
    "the envs are closed",
    "the envs were made before a fork",
    "another thread is using the envs",
    "named twice: ",
    "unfit state: ",
    "",
};

}  // namespace

std::string AboutEnvs::text() const {
  if (count == 0) return before + after;
  const std::string last = std::to_string(first + count - 1);
  return before + (count == 1 ? "env " : "envs " + std::to_string(first) + " to ") + last + after;
}

EngineError::EngineError(Cause cause, AboutEnvs about)
    : std::runtime_error(kSummaries[cause] + about.text()),
      cause_(cause),
      about_(std::move(about)) {}

}  // namespace envbatch
