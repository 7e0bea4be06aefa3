#include <chrono>
#include <stdexcept>
#include <thread>

#include "core/object_envs.hpp"

namespace envbatch::ENVBATCH_ISA {

// For the engine's tests: an env whose right answer is obvious, and which can be slow or fail.
// It observes its step count and pays its action.
class Counter {
 public:
  struct State {
    std::int64_t count = 0;
    std::int64_t fails_at = -1;
    double step_seconds = 0;
  };

  explicit Counter(const Setup&) {}

  Description describe() const {
    return {ActionSpace::discrete(10),
            {column<std::int64_t>("count")},
            /*infos=*/{},
            /*reset_options=*/{},
            /*step_nanoseconds=*/200'000};
  }

  void reset(State& counter, const double*, Pcg64&) const { counter.count = 0; }

  Transition step(State& counter, std::int32_t action, Pcg64&) const {
    std::this_thread::sleep_for(std::chrono::duration<double>(counter.step_seconds));
    if (++counter.count == counter.fails_at) throw std::runtime_error("the counter failed");
    return {static_cast<double>(action), false};
  }

  void observe(const State& counter, Row row) const { *row.in<std::int64_t>(0) = counter.count; }

  static void list(State& counter, FieldList fields) {
    fields.add("count", counter.count);
    fields.add("fails_at", counter.fails_at);
    fields.add("step_seconds", counter.step_seconds);
  }

  const char* fault(const State&) const { return nullptr; }
};

std::unique_ptr<Envs> make_counter(const Setup& setup) { return make_object_envs<Counter>(setup); }

}  // namespace envbatch::ENVBATCH_ISA
