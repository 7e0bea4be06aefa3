// Errors as data. The caller's language words them, and may number the envs differently.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

namespace envbatch {

// Text around the name of some consecutive envs, such as "env 3" or "envs 0 to 7".
struct AboutEnvs {
  std::size_t first = 0, count = 0;
  std::string before, after;

  static AboutEnvs one(std::size_t env, std::string after = "") {
    return {env, 1, "", std::move(after)};
  }
  std::string text() const;
};

class EngineError : public std::runtime_error {
 public:
  // _vector/errors.py has the same, in this order.
  enum Cause {
    kNeverReset,
    kHasEnded,
    kNotReceived,
    kNothingSent,
    kClosed,
    kForked,
    kBusy,
    kNamedTwice,
    kUnfitState,
    kFailed,
  };

  explicit EngineError(Cause cause, AboutEnvs about = {});

  Cause cause() const { return cause_; }
  const AboutEnvs& about() const { return about_; }

 private:
  Cause cause_;
  AboutEnvs about_;
};

}  // namespace envbatch
