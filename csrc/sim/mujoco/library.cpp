#include "sim/mujoco/library.hpp"

#include <atomic>
#include <cstdio>

namespace envbatch::mujoco {
namespace {

// NumPy's bitgen_t, from its C API.
struct BitGenerator {
  void* state;
  std::uint64_t (*next64)(void*);
  std::uint32_t (*next32)(void*);
  double (*random)(void*);
  std::uint64_t (*next_raw)(void*);
};

template <auto Draw> auto draw(void* generator) {
  return (static_cast<Pcg64*>(generator)->*Draw)();
}

// How mjLogMessage begins.
struct LogMessage {
  enum Level : int { kWarning = 2, kError = 3 } level;
  int topic;
  char subject[1024];
};

thread_local MessageCatcher* catcher = nullptr;

// MuJoCo's Python bindings install a clock for its profiler, which takes an eighth of a small
// model's step. Nobody can read our timings, so on our threads it stands still; others still get
// it.
using Clock = double (*)();
std::atomic<Clock> real_clock{nullptr};

double clock_for_others() { return catcher ? 0 : real_clock.load(std::memory_order_relaxed)(); }

void stop_our_clock(Clock& installed) {
  if (!installed || installed == clock_for_others) return;
  real_clock = installed;
  installed = clock_for_others;
}

template <class Function> void find(const Setup& setup, const char* name, Function& function) {
  function = reinterpret_cast<Function>(setup.borrowed.at(name).at(0).address);
}

}  // namespace

Library::Library(const Setup& setup) {
  find(setup, "mj_step", step);
  find(setup, "mj_forward", forward);
  find(setup, "mj_resetData", reset_data);
  find(setup, "mj_rnePostConstraint", find_body_forces);
  find(setup, "mj_step1", step1);
  find(setup, "mj_step2", step2);
  find(setup, "mj_checkPos", check_positions);
  find(setup, "mj_checkVel", check_velocities);
  find(setup, "mj_kinematics", kinematics);
  find(setup, "mj_comPos", find_centres);
  find(setup, "mj_comVel", find_velocities);
  find(setup, "mj_subtreeVel", find_tree_velocities);
  find(setup, "mj_sensorPos", sense_positions);
  find(setup, "mj_sensorVel", sense_velocities);
  find(setup, "mj_getState", get_state);
  find(setup, "mj_setState", set_state);
  find(setup, "random_standard_normal", standard_normal_);
  find(setup, "_mjPRIVATE_setTlsLogHandler", swap_log_handler_);
  find(setup, "_mjPRIVATE__get_tls_error_fn", get_error_handler_);
  find(setup, "_mjPRIVATE__get_tls_warning_fn", get_warning_handler_);
  find(setup, "_mjPRIVATE__set_tls_error_fn", set_error_handler_);
  find(setup, "_mjPRIVATE__set_tls_warning_fn", set_warning_handler_);
  Clock* clock = nullptr;
  find(setup, "mjcb_time", clock);
  if (clock) stop_our_clock(*clock);
}

double Library::standard_normal(Pcg64& generator) const {
  BitGenerator bits{&generator, draw<&Pcg64::next64>, draw<&Pcg64::next32>, draw<&Pcg64::random>,
                    draw<&Pcg64::next64>};
  return standard_normal_(&bits);
}

MessageCatcher::MessageCatcher(const Library& library) : library_(library) {
  warning_[0] = '\0';
  catcher = this;
  if (library.swap_log_handler_) {
    previous_[0] = library.swap_log_handler_(on_message);
    return;
  }
  previous_[0] = library.get_error_handler_();
  previous_[1] = library.get_warning_handler_();
  library.set_error_handler_(on_error);
  library.set_warning_handler_(on_warning);
}

MessageCatcher::~MessageCatcher() {
  catcher = nullptr;
  if (library_.swap_log_handler_) {
    library_.swap_log_handler_(previous_[0]);
    return;
  }
  library_.set_error_handler_(previous_[0]);
  library_.set_warning_handler_(previous_[1]);
}

void MessageCatcher::on_error(const void* text) {
  std::snprintf(catcher->error_, sizeof error_, "%s", static_cast<const char*>(text));
  std::longjmp(catcher->escape_, 1);
}

void MessageCatcher::on_warning(const void* text) {
  if (catcher->warning_[0]) return;
  std::snprintf(catcher->warning_, sizeof warning_, "%s", static_cast<const char*>(text));
}

void MessageCatcher::on_message(const void* message) {
  const auto& [level, topic, subject] = *static_cast<const LogMessage*>(message);
  if (level == LogMessage::kError) on_error(subject);
  if (level == LogMessage::kWarning) on_warning(subject);
}

}  // namespace envbatch::mujoco
