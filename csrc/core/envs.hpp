// What the batch needs from the dynamics of many envs of one kind.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/column.hpp"
#include "core/env_set.hpp"
#include "core/errors.hpp"
#include "core/field.hpp"
#include "core/random.hpp"

namespace envbatch {

// A function, an object or an array of `size` values that belongs to another library.
struct Borrowed {
  std::uintptr_t address;
  std::size_t size;
};

// What envs are made from.
struct Setup {
  std::size_t size;
  bool exact;
  // Read-only data that all the envs share, such as a transition table.
  std::map<std::string, std::vector<double>> tables;
  // The same, for data that is not numbers, such as a ROM.
  std::map<std::string, std::string> blobs;
  // It must outlive the envs.
  std::map<std::string, std::vector<Borrowed>> borrowed;
  // The best that may be used, for envs that choose their own code by it.
  std::string instruction_set = "generic";
};

struct ActionSpace {
  static constexpr ActionSpace discrete(std::int32_t choices) { return {choices, 1}; }
  static constexpr ActionSpace continuous(std::size_t width) { return {0, width}; }
  static constexpr ActionSpace float64(std::size_t width) { return {0, width, true}; }

  constexpr bool is_discrete() const { return choices > 0; }

  std::int32_t choices;
  std::size_t width;
  bool is_wide = false;  // whether continuous actions are float64, and not float32
};

struct ResetOption {
  const char* name;
  double default_value;
};

struct Description {
  ActionSpace action;
  // One for each array or text of the space: in order for a Tuple, and named by key for a Dict.
  // Here and in infos, a slash divides the keys of nested dictionaries.
  std::vector<Column> observations;
  std::vector<Column> infos;
  std::vector<ResetOption> reset_options;
  // Decides how work is shared among threads, never what it computes. A factor of two is near
  // enough.
  double step_nanoseconds;
  // Whether a step gives Ending flags, and automatic resets go through Envs::autoreset.
  bool has_endings = false;
  // What Envs::view computes.
  std::vector<Column> views{};
  // How many envs cost no more to step together than one does: a power of two.
  std::size_t lanes = 1;
  // Whether automatic resets go through Envs::reset even though it has endings.
  bool resets_in_blocks = false;
};

enum Ending : std::uint8_t {
  kTerminated = 1,
  kTruncated = 2,  // by a limit of the env's own
  kGoesOn = 4,     // the termination is only reported, and no reset follows
};

// The values are stored in snapshots.
enum Phase : std::uint8_t { kRunning = 0, kEnded = 1, kUnstarted = 2 };

// Every array below is indexed by env id.

struct Actions {
  const std::int32_t* discrete;
  const float* continuous;
  const double* wide = nullptr;
};

// The observation columns and then the info columns of a Description.
struct Outputs {
  void* const* columns;

  template <class T> T* column(std::size_t index) const { return static_cast<T*>(columns[index]); }
};

struct StepArrays {
  Actions actions;
  const std::uint8_t* phases;
  Pcg64* generators;
  Outputs outputs;
  double* rewards;
  std::uint8_t* terminated;  // 0 or 1, or Ending flags if the Description says so
  const std::int64_t* elapsed_steps;
  std::int64_t time_limit;

  bool runs_out_of_time(std::size_t env) const { return elapsed_steps[env] + 1 >= time_limit; }
};

// Threads call `reset`, `step` and `observe` at once, on disjoint blocks of at most kBlockSize.
class Envs {
 public:
  virtual ~Envs() = default;

  virtual Description describe() const = 0;

  // The seed is in 32-bit words, lowest first. A reset follows before the env steps.
  virtual void seed(std::size_t /*env*/, const std::uint32_t* words, std::size_t count,
                    Pcg64& generator) {
    generator = Pcg64::seeded(words, count);
  }

  // `options` has one value for each of the description's reset options.
  virtual void reset(EnvSet block, const double* options, Pcg64* generators, Outputs outputs) = 0;

  // Begins the episode after one that ended. True if the two are parts of one longer run, such as
  // the lives of a game, to which the time limit applies as a whole.
  virtual bool autoreset(std::size_t /*env*/, Pcg64& /*generator*/, Outputs /*outputs*/) {
    return false;
  }

  // Envs that are not running are about to be reset. Stepping them as well is harmless, provided
  // that it draws nothing from their generators and changes nothing that a reset keeps.
  virtual void step(EnvSet block, const StepArrays& arrays) = 0;

  virtual void observe(EnvSet block, Outputs outputs) = 0;

  // Writes one row of one of the description's views: a value that follows from an env's state.
  virtual void view(std::size_t /*index*/, std::size_t /*env*/, void* /*row*/) {}

  // All the state and constants of the envs. Valid until `unshare` is called.
  virtual std::vector<Field> fields() = 0;

  // Gives every env its own copy of the fields that they share.
  virtual void unshare() {}

  // Why an env whose fields were just written could not be stepped safely, or null if it can.
  virtual const char* fault(std::size_t /*env*/) const { return nullptr; }

  // For envs that put work off or keep caches. The first is called before an env's fields are read
  // or written, and the second after they were written and found free of faults.
  virtual void settle(std::size_t /*env*/) {}
  virtual void refresh(std::size_t /*env*/) {}

  // Those since the last call, which may come while other threads step.
  virtual std::vector<AboutEnvs> take_warnings() { return {}; }
};

}  // namespace envbatch
