#include "bindings/single/slot.hpp"

#include <pybind11/stl.h>

#include <cmath>
#include <utility>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "bindings/kernels.hpp"
#include "bindings/setup.hpp"
#include "bindings/single/function_layer.hpp"
#include "families/catalog.hpp"
#include "single/envs_layer.hpp"
#include "single/wrappers.hpp"

namespace envbatch {
namespace {

using single::EnvsLayer;
using single::LentGenerator;
using SharedSlot = std::shared_ptr<PythonSlot>;

// A shorter call is over before another thread could make use of the GIL.
constexpr double kWorthTheGilNanoseconds = 5'000;

template <class Work> void run(PythonSlot& slot, const Work& work) {
  if (slot.calls_python || slot.layer->nanoseconds() < kWorthTheGilNanoseconds) {
    return work();
  }
  slot.python_chain().is_without_gil = true;
  without_gil(work);
  slot.python_chain().is_without_gil = false;
}

// After a Detour, the slots above the function pass the call down to it.
py::object take_waiting(PythonSlot& slot, std::size_t size) {
  auto& waiting = slot.python_chain().waiting;
  if (waiting->slot != &slot) return py::none();
  py::tuple result = std::exchange(waiting, {})->result;
  return result.size() == size ? py::object(result) : py::none();
}

void load(PythonSlot& slot, std::shared_ptr<single::Layer> layer, py::object lender) {
  slot.python_chain().require_free();
  require(
      !layer || (&layer->chain() == slot.chain.get() && layer->inner_slot() == slot.inner.get()),
      "the layer was made for another slot");
  require(!layer || !slot.inner || slot.inner->is_ready(), "the layer below it is not native");
  require(slot.inner || !layer || slot.chain->generator.address(), "the chain has no generator");
  const bool calls_python = layer && layer->calls_python();
  const single::Game* const game = layer ? layer->game() : nullptr;
  const bool is_alike = layer && slot.layer && layer->form() == slot.layer->form() &&
                        calls_python == slot.calls_python && game == slot.game;
  slot.calls_python = calls_python, slot.game = game;
  if (!is_alike) ++slot.version;
  if (layer && !is_alike) slot.dtype = dtype_of(layer->form().type);
  slot.layer = std::move(layer);
  slot.lender = std::move(lender);
  slot.is_lent = false;
  if (slot.inner) slot.inner_version = slot.inner->version;
}

LentGenerator generator_in(const py::capsule& capsule) {
  require(std::string_view(capsule.name()) == "BitGenerator", "it is not a generator's capsule");
  // NumPy's bitgen_t begins with the address of the state.
  return LentGenerator(*capsule.get_pointer<LentGenerator::Memory*>());
}

template <class Visit> void with_field_type(const Field& field, const Visit& visit) {
  const single::Form form{field.column.type, {}};
  if (form.holds<std::int8_t>()) return visit(reinterpret_cast<std::int8_t*>(field.first));
  if (form.holds<std::int32_t>()) return visit(reinterpret_cast<std::int32_t*>(field.first));
  if (form.holds<std::uint32_t>()) return visit(reinterpret_cast<std::uint32_t*>(field.first));
  single::with_type(form,
                    [&](auto* type) { visit(reinterpret_cast<decltype(type)>(field.first)); });
}

// A number for each field, or a list of them.
py::list read_layer_fields(const EnvsLayer& layer, const std::vector<std::size_t>& indices) {
  static_cast<const PythonChain&>(layer.chain()).require_still();
  py::list values;
  for (const std::size_t index : indices) {
    const Field& field = layer.fields().at(index);
    with_field_type(field, [&](auto* first) {
      if (field.column.shape.empty()) return values.append(*first);
      values.append(std::vector(first, first + field.column.row_bytes() / sizeof *first));
    });
  }
  return values;
}

bool write_layer_fields(EnvsLayer& layer, const std::vector<std::size_t>& indices,
                        const py::list& values, bool is_running) {
  static_cast<const PythonChain&>(layer.chain()).require_free();
  try {
    for (std::size_t at = 0; at < indices.size(); ++at) {
      const Field& field = layer.fields().at(indices[at]);
      with_field_type(field, [&](auto* first) {
        using T = std::remove_pointer_t<decltype(first)>;
        if (field.column.shape.empty()) return static_cast<void>(*first = values[at].cast<T>());
        const auto each = values[at].cast<std::vector<T>>();
        require(each.size() * sizeof(T) == field.column.row_bytes(), "a field has the wrong size");
        std::copy(each.begin(), each.end(), first);
      });
    }
  } catch (const py::cast_error&) {
    layer.accept_fields(false);
    return false;
  } catch (...) {
    layer.accept_fields(false);
    throw;
  }
  return layer.accept_fields(is_running);
}

// pybind11's dispatch would take a third of a cheap env's step.
PyObject* call_step(PyObject* holder, PyObject* action) {
  try {
    return (*static_cast<SharedSlot*>(PyCapsule_GetPointer(holder, nullptr)))
        ->step(action)
        .release()
        .ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (...) {
    py::detail::try_translate_exceptions();
  }
  return nullptr;
}

py::object step_function(const SharedSlot& slot) {
  static PyMethodDef definition{"step", call_step, METH_O, nullptr};
  const py::capsule holder(new SharedSlot(slot),
                           [](void* each) { delete static_cast<SharedSlot*>(each); });
  return checked(PyCFunction_New(&definition, holder.ptr()));
}

}  // namespace

PythonChain::Call::Call(PythonChain& chain) : chain_(chain) {
  chain.require_free();
  chain.is_in_call = true;
}

void PythonChain::require_free() const {
  if (claim) claim->release();
  if (is_in_call) throw EngineError(EngineError::kBusy);
}

void PythonChain::require_still() const {
  if (claim) claim->release();
  if (is_without_gil) throw EngineError(EngineError::kBusy);
}

py::dict PythonChain::env_info(const single::Info& of) const {
  py::dict made;
  if (of.source == single::Info::kNothing) return made;
  for (const InfoEntry& entry : info_entries[of.source == single::Info::kStep]) entry.add(of, made);
  return made;
}

bool PythonSlot::make_ready() {
  python_chain().require_free();
  if (is_ready()) return true;
  for (const Slot* slot = this; slot; slot = slot->inner.get()) {
    if (slot->is_current()) continue;
    if (const py::object live = link(); !live.is_none()) live.attr("refresh")();
    break;
  }
  return is_ready();
}

py::dict PythonSlot::finish() {
  PythonChain& shared = python_chain();
  py::dict info = shared.env_info(shared.info);
  if (shared.episodes.empty() && shared.warnings.empty()) return info;

  for (const single::Episode& episode : std::exchange(shared.episodes, {})) {
    const Slot* slot = this;
    while (slot && slot->layer.get() != episode.seen_by) slot = slot->inner.get();
    if (!slot) continue;
    // The layers above may have gone on to other steps, whose info they then give.
    const py::object into =
        episode.info.serial == shared.info.serial ? py::object(info) : py::none();
    const py::object recorder = static_cast<const PythonSlot*>(slot)->link();
    if (episode.rewards.empty()) {
      recorder.attr("note_episode")(into, to_python(episode.total),
                                    static_cast<std::int64_t>(episode.length), episode.seconds);
    } else {
      recorder.attr("note_episode")(into, episode.follows_reset, episode.rewards,
                                    shared.env_info(episode.info));
    }
  }
  for (const std::string& text : std::exchange(shared.warnings, {})) {
    if (PyErr_WarnEx(PyExc_RuntimeWarning, text.c_str(), 2) != 0) throw py::error_already_set();
  }
  return info;
}

py::object PythonSlot::step(py::handle given) {
  PythonChain& shared = python_chain();
  if (shared.waiting) return take_waiting(*this, 5);
  if (!make_ready()) return py::none();
  const std::optional<single::Action> action = action_of(given, shared.actions, action_values);
  if (!action || !layer->can_step(*action)) return py::none();
  try {
    const PythonChain::Call call(shared);
    single::Outcome outcome;
    run(*this, [&] { outcome = layer->step(*action, true); });
    count_step();
    py::object observation = observation_of(*layer, dtype);
    return py::make_tuple(std::move(observation), to_python(outcome.reward),
                          py::bool_(outcome.terminated), py::bool_(outcome.truncated), finish());
  } catch (const Detour&) {
    return take_waiting(*this, 5);
  }
}

py::object PythonSlot::reset(bool is_plain) {
  PythonChain& shared = python_chain();
  shared.require_free();
  // A step's result is left waiting only if an error ended the call that was to take it.
  if (shared.waiting && (!is_plain || shared.waiting->result.size() != 2)) shared.waiting.reset();
  if (shared.waiting) return take_waiting(*this, 2);
  if (!is_plain || !make_ready() || !layer->can_reset()) return py::none();
  try {
    const PythonChain::Call call(shared);
    run(*this, [&] { layer->reset(); });
    py::object observation = observation_of(*layer, dtype);
    return py::make_tuple(std::move(observation), finish());
  } catch (const Detour&) {
    return take_waiting(*this, 2);
  }
}

void bind_single(py::module_& module) {
  module.def("clock", &single::now);
  module.def("generator_state", [](const py::capsule& capsule) {
    const Pcg64 state = generator_in(capsule).read();
    return py::make_tuple(state.state, state.increment, state.has_spare, state.spare);
  });

  py::class_<PythonChain, std::shared_ptr<PythonChain>>(module, "Chain")
      .def(py::init([](std::int32_t choices, std::size_t width) {
        auto chain = std::make_shared<PythonChain>();
        chain->actions = {choices, width};
        return chain;
      }))
      .def_property_readonly("calls", [](const PythonChain& chain) { return chain.info.serial; })
      .def("lend_generator",
           [](PythonChain& chain, const py::object& bit_generator) {
             chain.require_free();
             chain.generator = generator_in(bit_generator.attr("capsule"));
             chain.generator_owner = bit_generator;
           })
      .def("set_infos", [](PythonChain& chain, const std::array<py::list, 2>& described) {
        chain.require_free();
        for (std::size_t index = 0; index < described.size(); ++index) {
          chain.info_entries[index].clear();
          for (const py::handle each : described[index]) {
            const auto [key, offset, example] =
                each.cast<std::tuple<py::object, std::size_t, py::object>>();
            chain.info_entries[index].emplace_back(key, offset, example);
          }
        }
      });

  py::class_<single::Layer, std::shared_ptr<single::Layer>>(module, "Layer")
      .def("take_rewards", [](single::Layer& layer) {
        static_cast<const PythonChain&>(layer.chain()).require_still();
        const single::Episode so_far = dynamic_cast<single::RewardKeeper&>(layer).take_rewards();
        return py::make_tuple(so_far.follows_reset, so_far.rewards);
      });

  py::class_<EnvsLayer, single::Layer, std::shared_ptr<EnvsLayer>>(module, "EnvsLayer")
      .def(py::init([](const std::shared_ptr<PythonChain>& chain, const std::string& kind,
                       const Tables& tables, const Loans& loans, const std::string& instruction_set,
                       bool exact, py::handle example_reward) {
        auto envs = make_envs(kind, instruction_set, setup_of(1, exact, tables, {}, loans));
        const ActionSpace ours = envs->describe().action;
        require(ours.choices == chain->actions.choices && ours.width == chain->actions.width,
                "its action space has been changed");
        return std::make_shared<EnvsLayer>(chain, std::move(envs), kind_of_reward(example_reward));
      }))
      .def_property_readonly("is_running", &EnvsLayer::is_running)
      .def("field_names",
           [](const EnvsLayer& layer) {
             py::list names;
             for (const Field& field : layer.fields()) names.append(field.column.name);
             return names;
           })
      .def("info_sizes",
           [](const EnvsLayer& layer) {
             py::dict sizes;
             for (const Column& each : layer.description().infos) {
               sizes[py::str(each.name)] = each.row_bytes() / each.type.bytes;
             }
             return sizes;
           })
      .def("read", read_layer_fields)
      .def("write", write_layer_fields);

  py::class_<PythonSlot, SharedSlot>(module, "Slot")
      .def(py::init([](const std::shared_ptr<PythonChain>& chain, const SharedSlot& inner,
                       const py::object& link, const py::object& owner) {
        require(!inner || inner->chain == chain, "the inner slot is of another chain");
        auto slot = std::make_shared<PythonSlot>();
        slot->chain = chain, slot->inner = inner;
        slot->link = py::weakref(link), slot->owner = py::weakref(owner);
        return slot;
      }))
      .def_property_readonly("is_current", [](const PythonSlot& slot) { return slot.is_current(); })
      .def_property_readonly("is_ready", [](const PythonSlot& slot) { return slot.is_ready(); })
      .def_property_readonly("native_steps",
                             [](const PythonSlot& slot) { return slot.native_steps; })
      .def_readonly("calls_python", &PythonSlot::calls_python)
      .def("lend",
           [](PythonSlot& slot, bool outdates_those_above) {
             slot.python_chain().require_still();
             slot.is_lent = true;
             slot.version += outdates_those_above;
             ++slot.python_chain().loans;
           })
      .def("load", load, py::arg("layer").none(true), py::arg("lender"))
      .def("example",
           [](const PythonSlot& slot) {
             require(slot.layer != nullptr, "the layer below it is not native");
             return empty_array(slot.dtype, slot.layer->form().shape);
           })
      .def("keys",
           [](const PythonSlot& slot) {
             require(slot.layer != nullptr, "the layer below it is not native");
             py::list keys;
             for (const Column& entry : slot.layer->form().entries) keys.append(entry.name);
             return keys;
           })
      .def("step_function", step_function)
      .def("reset", &PythonSlot::reset)
      .def("function_layer", make_function_layer)
      .def("wrapper_layer",
           [](const PythonSlot& slot, const std::string& kind, const std::vector<py::array>& arrays,
              const std::string& instruction_set) {
             require(slot.inner != nullptr, "a wrapper needs a layer below it");
             single::Parts parts{slot.inner, {}, kernels_for(instruction_set)};
             for (const py::array& array : arrays) {
               parts.arrays.push_back({py::detail::array_proxy(array.ptr())->data, form_of(array)});
             }
             return single::make_wrapper(kind, parts);
           });
}

}  // namespace envbatch
