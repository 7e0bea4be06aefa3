// What Python needs to know of the Atari games before it makes a pool, and one game's emulator.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstring>

#include "bindings/arrays.hpp"
#include "bindings/single/slot.hpp"
#include "core/platform.hpp"
#include "families/atari/emulator.hpp"
#include "families/atari/games/game.hpp"

namespace envbatch {
namespace {

std::shared_ptr<Emulator> emulator_for(const std::string& instruction_set,
                                       const EmulatorOptions& options) {
  require_instruction_set(instruction_set);
#ifdef ENVBATCH_X86_KERNELS
  if (instruction_set == "avx512") return avx512::make_emulator(options);
  if (instruction_set == "avx2") return avx2::make_emulator(options);
#endif
  return generic::make_emulator(options);
}

// Refuses calls while another thread steps the env that it was last given to.
struct PythonEmulator {
  std::shared_ptr<Emulator> emulator;
  std::weak_ptr<PythonChain> chain{};

  Emulator* operator->() const {
    if (const auto user = chain.lock()) user->require_still();
    return emulator.get();
  }
};

std::uint8_t* bytes_of(py::array& out, std::size_t size) {
  require_layout(out, column<std::uint8_t>("the result"), py::dtype::of<std::uint8_t>(), size);
  return static_cast<std::uint8_t*>(out.mutable_data());
}

template <class Result, class... Arguments, class Owner>
auto forwarded(Result (Owner::*method)(Arguments...)) {
  return [method](PythonEmulator& self, Arguments... arguments) {
    return (self.operator->()->*method)(arguments...);
  };
}

template <class Result, class Owner> auto forwarded(Result (Owner::*method)() const) {
  return [method](PythonEmulator& self) { return (self.operator->()->*method)(); };
}

}  // namespace

void bind_atari(py::module_& module) {
  module.def("atari_games", &generic::atari::game_names);
  module.def("atari_facts", [](const std::string& game) {
    const generic::atari::GameFacts facts = generic::atari::game_facts(game);
    const auto numbers = [](const auto& all) { return std::vector<int>(all.begin(), all.end()); };
    return py::make_tuple(numbers(facts.minimal_actions), numbers(facts.legal_actions), facts.modes,
                          facts.difficulties, facts.rows);
  });

  py::class_<PythonEmulator>(module, "Emulator")
      .def(py::init([](const std::string& instruction_set, std::string game, std::string rom,
                       std::optional<int> mode, std::optional<int> difficulty, double probability,
                       std::int64_t most_frames) {
        return PythonEmulator{emulator_for(
            instruction_set,
            {std::move(game), std::move(rom), mode, difficulty, probability, most_frames})};
      }))
      .def("copy", [](PythonEmulator& self) { return PythonEmulator{self->copy()}; })
      .def("load", forwarded(&Emulator::load))
      .def("reset", forwarded(&Emulator::reset))
      .def("set_mode", forwarded(&Emulator::set_mode))
      .def("set_difficulty", forwarded(&Emulator::set_difficulty))
      .def("act", forwarded(&Emulator::act))
      .def("mode", forwarded(&Emulator::mode))
      .def("difficulty", forwarded(&Emulator::difficulty))
      .def("terminated", forwarded(&Emulator::terminated))
      .def("truncated", forwarded(&Emulator::truncated))
      .def("lives", forwarded(&Emulator::lives))
      .def("frame_number", forwarded(&Emulator::frame_number))
      .def("episode_frame_number", forwarded(&Emulator::episode_frame_number))
      .def("restore", forwarded(&Emulator::restore))
      .def("save",
           [](PythonEmulator& self, const std::vector<std::string>& left_out) {
             return py::bytes(self->save(left_out));
           })
      .def("read_ram",
           [](PythonEmulator& self, py::array out) {
             std::memcpy(bytes_of(out, Emulator::kRamBytes), self->ram(), Emulator::kRamBytes);
           })
      .def("write_ram",
           [](PythonEmulator& self, std::size_t index, std::uint8_t value) {
             if (index >= Emulator::kRamBytes) throw py::index_error("RAM has 128 bytes.");
             self->ram()[index] = value;
           })
      .def("read_screen",
           [](PythonEmulator& self, py::array out) {
             std::memcpy(bytes_of(out, self->pixels()), self->screen(), self->pixels());
           })
      .def("draw",
           [](PythonEmulator& self, bool is_grey, py::array out) {
             self->draw(is_grey, bytes_of(out, self->pixels() * (is_grey ? 1 : 3)));
           })
      .def("layer", [](PythonEmulator& self, const std::shared_ptr<PythonChain>& chain,
                       int observation, std::uint32_t least_skip, std::uint32_t skip_end,
                       std::vector<int> actions, std::optional<float> threshold) {
        require(observation >= 0 && observation <= AtariEnvOptions::kRam, "no such observation");
        auto layer = self->layer(chain, {static_cast<AtariEnvOptions::Observation>(observation),
                                         least_skip, skip_end, std::move(actions), threshold});
        self.chain = chain;
        return layer;
      });
}

}  // namespace envbatch
