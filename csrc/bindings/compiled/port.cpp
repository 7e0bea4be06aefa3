#include "bindings/compiled/port.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "bindings/arrays.hpp"
#include "bindings/compiled/native_steps.hpp"
#include "bindings/gil.hpp"
#include "bindings/single/values.hpp"
#include "core/platform.hpp"

namespace envbatch::compiled {
namespace {

constexpr const char* kIsClosed = "RuntimeError: These envs are closed.";
constexpr const char* kIsStale =
    "RuntimeError: This state is not the newest of these envs. Pass each step the state that the "
    "last reset or step gave, and use it once. Under jit, give reset that state too, so that it "
    "waits for the steps before it. No env was stepped.";
constexpr const char* kIsInUse =
    "RuntimeError: Two calls reached these envs at once. Under jit, give reset the newest state, "
    "so that it waits for the steps before it.";

class Port {
 public:
  Port(std::uint32_t number, py::object server, std::shared_ptr<NativeSteps> native)
      : number_(number), server_(std::move(server)), native_(std::move(native)) {}

  std::string call(std::uint32_t verb, Buffers arguments, Buffers results) {
    if (is_in_call_.exchange(true)) return kIsInUse;
    std::string problem;
    try {
      problem = is_closed_ ? kIsClosed : in_order(verb, arguments, results);
    } catch (const std::exception& error) {
      problem = error.what();
    }
    is_in_call_ = false;
    return problem;
  }

  // With the GIL. Afterwards it holds no Python object, and any thread may destroy it.
  void close() {
    is_closed_ = true;
    without_gil([&] {
      while (is_in_call_ && fork_generation() == generation_) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
    const py::object server = std::move(server_);
    if (const std::shared_ptr<NativeSteps> native = std::move(native_)) native->release();
  }

  std::uint64_t native_steps() const { return native_steps_; }

 private:
  using State = std::array<std::uint32_t, 3>;

  static bool is_state(Buffers buffers) {
    return buffers.size > 0 && buffers[0].holds<std::uint32_t>() && buffers[0].count == 3;
  }

  State newest() const {
    return {number_, static_cast<std::uint32_t>(calls_), static_cast<std::uint32_t>(calls_ >> 32)};
  }

  std::string in_order(std::uint32_t verb, Buffers arguments, Buffers results) {
    if (!is_state(results)) return "ValueError: The call has no place for a state.";
    bool is_done = false;
    if (verb == kStepVerb) {
      if (calls_ == 0 || !is_state(arguments) ||
          std::memcmp(arguments[0].data, newest().data(), sizeof(State)) != 0) {
        return kIsStale;
      }
      arguments = arguments.from(1);
      try {
        is_done = native_ && arguments.size == 1 && native_->step(arguments[0], results.from(1));
      } catch (const std::exception&) {
        return worded(std::current_exception());
      }
      native_steps_ += is_done;
    }
    if (!is_done) {
      std::string problem = served(verb, arguments, results.from(1));
      if (!problem.empty()) return problem;
    }
    ++calls_;
    std::memcpy(results[0].data, newest().data(), sizeof(State));
    return {};
  }

  std::string served(std::uint32_t verb, Buffers arguments, Buffers results) {
    const py::gil_scoped_acquire gil;
    const auto viewed = [&](Buffers buffers) {
      py::list arrays;
      for (std::size_t index = 0; index < buffers.size; ++index) {
        const Buffer& each = buffers[index];
        // An array with an owner makes no copy.
        arrays.append(py::array(dtype_of(each.type), each.count, each.data, server_));
      }
      return arrays;
    };
    const py::object problem = server_.attr("serve")(verb, viewed(arguments), viewed(results));
    if (!problem.is_none()) return problem.cast<std::string>();
    if (native_) native_->resume();
    return {};
  }

  std::string worded(const std::exception_ptr& failure) {
    const py::gil_scoped_acquire gil;
    native_->release();
    const py::cpp_function raise([&] { std::rethrow_exception(failure); });
    return server_.attr("attempt")(raise).cast<std::string>();
  }

  const std::uint32_t number_;
  const unsigned generation_ = fork_generation();
  // See adapters/_jax/server.py.
  py::object server_;
  std::shared_ptr<NativeSteps> native_;
  std::uint64_t calls_ = 0;
  std::atomic<std::uint64_t> native_steps_{0};
  std::atomic<bool> is_in_call_{false}, is_closed_{false};
};

// A program names its port by number, since it may outlive it.
class OpenPorts {
 public:
  // Never destroyed, as XLA's threads may still call while the process exits.
  static OpenPorts& get() {
    static auto* const ports = new OpenPorts;
    return *ports;
  }

  std::uint32_t open(py::object server, std::shared_ptr<NativeSteps> native) {
    const std::lock_guard lock(mutex_);
    ++last_number_;
    ports_[last_number_] =
        std::make_shared<Port>(last_number_, std::move(server), std::move(native));
    return last_number_;
  }

  std::shared_ptr<Port> find(std::uint32_t number, bool removes = false) {
    const std::lock_guard lock(mutex_);
    const auto found = ports_.find(number);
    if (found == ports_.end()) return nullptr;
    return removes ? std::move(ports_.extract(found).mapped()) : found->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint32_t, std::shared_ptr<Port>> ports_;
  std::uint32_t last_number_ = 0;
};

std::vector<Buffer> buffers_in(const std::vector<py::array>& arrays) {
  std::vector<Buffer> buffers;
  buffers.reserve(arrays.size());
  for (const py::array& array : arrays) {
    const single::Form form = form_of(array);
    buffers.push_back({form.type, form.count(), py::detail::array_proxy(array.ptr())->data});
  }
  return buffers;
}

std::string call_with_arrays(std::uint32_t number, std::uint32_t verb,
                             const std::vector<py::array>& arguments,
                             const std::vector<py::array>& results) {
  const std::vector<Buffer> in = buffers_in(arguments), out = buffers_in(results);
  std::string problem;
  without_gil(
      [&] { problem = call_port(number, verb, {in.data(), in.size()}, {out.data(), out.size()}); });
  return problem;
}

}  // namespace

std::string call_port(std::uint32_t number, std::uint32_t verb, Buffers arguments,
                      Buffers results) {
  const std::shared_ptr<Port> port = OpenPorts::get().find(number);
  return port ? port->call(verb, arguments, results) : kIsClosed;
}

void bind(py::module_& module) {
  const py::class_<NativeSteps, std::shared_ptr<NativeSteps>> opaque(module, "NativeSteps");
  module.def("open_port", [](py::object server, std::shared_ptr<NativeSteps> native) {
    return OpenPorts::get().open(std::move(server), std::move(native));
  });
  module.def("close_port", [](std::uint32_t number) {
    if (const auto port = OpenPorts::get().find(number, /*removes=*/true)) port->close();
  });
  module.def("call_port", call_with_arrays);
  module.def("native_steps_at_port", [](std::uint32_t number) {
    const auto port = OpenPorts::get().find(number);
    return port ? port->native_steps() : 0;
  });
  module.def("xla_handler", []() -> py::object {
    return xla_handler() ? py::object(py::capsule(xla_handler())) : py::none();
  });
}

}  // namespace envbatch::compiled
