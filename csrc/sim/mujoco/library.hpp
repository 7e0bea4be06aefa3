// The functions of the installed MuJoCo and NumPy that we call. Python finds their addresses.
#pragma once

#include <csetjmp>
#include <stdexcept>

#include "core/envs.hpp"

namespace envbatch::mujoco {

// Their layouts change with every version, so they are only ever pointed to.
struct Model;
struct Data;

struct MujocoError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Library {
 public:
  explicit Library(const Setup& setup);

  // `Generator.standard_normal()`, whose tables only NumPy has to the last bit.
  double standard_normal(Pcg64& generator) const;

  using Stage = void (*)(const Model*, Data*);

  Stage step, forward, reset_data, find_body_forces;
  // Parts of a step.
  Stage step1, step2, check_positions, check_velocities, kinematics, find_centres;
  Stage find_velocities, find_tree_velocities, sense_positions, sense_velocities;
  void (*get_state)(const Model*, const Data*, double*, int signature);
  void (*set_state)(const Model*, Data*, const double*, int signature);

 private:
  friend class MessageCatcher;
  using Handler = void (*)(const void* message);

  double (*standard_normal_)(void* bit_generator);
  // Newer versions have the first, and older ones the other four.
  Handler (*swap_log_handler_)(Handler);
  Handler (*get_error_handler_)();
  Handler (*get_warning_handler_)();
  void (*set_error_handler_)(Handler);
  void (*set_warning_handler_)(Handler);
};

// While it lives, this thread's messages from MuJoCo come here. Left to itself, MuJoCo writes them
// to a file in the working directory, and ends the process after an error.
class MessageCatcher {
 public:
  explicit MessageCatcher(const Library& library);
  MessageCatcher(const MessageCatcher&) = delete;
  ~MessageCatcher();

  // `call` is abandoned on an error, so it must own nothing that has a destructor.
  template <class Call> void guard(const Call& call) {
    if (setjmp(escape_)) throw MujocoError(error_);
    call();
  }

  // The first warning, or an empty string.
  const char* warning() const { return warning_; }

 private:
  static void on_error(const void* text);
  static void on_warning(const void* text);
  static void on_message(const void* message);

  const Library& library_;
  Library::Handler previous_[2];
  std::jmp_buf escape_;
  char error_[1024], warning_[1024];
};

}  // namespace envbatch::mujoco
