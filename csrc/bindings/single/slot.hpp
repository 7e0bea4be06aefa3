// A chain and its slots, with what they need of Python.
//
// They hold the Python objects that stand for envs and wrappers only weakly. The collector cannot
// see into them, so a strong reference would keep those objects for ever.
#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <memory>
#include <vector>

#include "bindings/single/values.hpp"
#include "single/layer.hpp"

namespace envbatch {

struct PythonSlot;

// A wrapper's function gave what the layers above it cannot take, or used their wrappers. Its
// result waits in the chain, and Python must make the call again to run those wrappers on it.
struct Detour {};

// The right to step some chains without the GIL, between Python's calls.
class Claim {
 public:
  // With the GIL. Waits for a step that is under way.
  virtual void release() = 0;

 protected:
  ~Claim() = default;
};

struct PythonChain : single::Chain {
  // Marks a call, during which no layer may be replaced or called again.
  class Call {
   public:
    explicit Call(PythonChain& chain);
    Call(const Call&) = delete;
    ~Call() { chain_.end_call(); }

   private:
    PythonChain& chain_;
  };

  // Both of these end a claim.
  void require_free() const;
  // While it runs without the GIL, its state may not even be read.
  void require_still() const;
  void end_call() { is_in_call = is_without_gil = false, ahead.reset(); }

  bool has_nothing_to_tell() const {
    return info_entries[0].empty() && info_entries[1].empty() && episodes.empty() &&
           warnings.empty();
  }
  py::dict env_info(const single::Info& of) const;

  // For a reset and for a step.
  std::array<std::vector<InfoEntry>, 2> info_entries;
  py::object generator_owner;
  // How often Python has taken the state of a layer.
  std::uint64_t loans = 0;
  bool is_in_call = false, is_without_gil = false;
  Claim* claim = nullptr;
  // That of the step which Layer::step_ahead has taken.
  std::optional<single::Outcome> ahead;
  // After a Detour.
  // NOLINTNEXTLINE(bugprone-exception-escape): only pybind11's check for the GIL can throw
  struct Waiting {
    const PythonSlot* slot;
    py::tuple result;
  };
  std::optional<Waiting> waiting;
};

struct PythonSlot : single::Slot {
  PythonChain& python_chain() const { return static_cast<PythonChain&>(*chain); }

  // Has Python give back the state that it was lent. False if some layer has to run in Python.
  bool make_ready();
  // Hands the last call's episodes and warnings to Python, and gives the call's info.
  py::dict finish();

  // These give None if Python has to make the call.
  py::object step(py::handle action);
  py::object reset(bool is_plain);

  // The Python object that replaces the layer, and the env or wrapper that the layer stands for.
  py::weakref link, owner;
  // What the layer's pointers point into.
  py::object lender;
  // These three are as its layer was loaded.
  py::dtype dtype;
  bool calls_python = false;
  const single::Game* game = nullptr;
  std::vector<double> action_values;
};

void bind_single(py::module_& module);

}  // namespace envbatch
