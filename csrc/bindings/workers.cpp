#include "bindings/workers.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "bindings/plain_steps.hpp"
#include "core/doorbells.hpp"
#include "core/processes.hpp"

namespace envbatch {

void bind_workers(py::module_& module) {
  using Duration = Doorbells::Duration;
#if defined(_WIN32)
  module.def("enclose_in_job", &enclose_in_job);
#else
  module.def("end_with_parent", &end_with_parent);
  module.def("has_exited", &has_exited);
#endif

  py::class_<PlainSteps>(module, "PlainSteps")
      .def(py::init<py::dict, py::array, py::array, py::array, py::array, py::array, bool>())
      .def("run", &PlainSteps::run);

  py::class_<Doorbells>(module, "Doorbells")
      .def_static("bytes_for", &Doorbells::bytes_for)
      .def(py::init([](py::array memory, std::size_t workers) {
             if (static_cast<std::size_t>(memory.nbytes()) < Doorbells::bytes_for(workers)) {
               throw py::value_error("the memory is too small");
             }
             return Doorbells(memory.mutable_data(), workers);
           }),
           py::keep_alive<1, 2>())
      .def("ring", &Doorbells::ring)
      .def("collect",
           [](Doorbells& bells, Doorbells::Ticket ticket, double spin) {
             std::vector<std::size_t> by_channel;
             without_gil(
                 [&] { by_channel = bells.collect(ticket, Duration(spin), Duration(spin)); });
             return by_channel;
           })
      .def("step",
           [](Doorbells& bells, Doorbells::Ticket ticket, const std::vector<Channel>& sockets,
              double spin, double patience) {
             std::vector<std::size_t> by_channel;
             without_gil([&] {
               by_channel = bells.step(ticket, sockets, Duration(spin), Duration(patience));
             });
             return by_channel;
           })
      .def("take_over", &Doorbells::take_over)
      .def("wait",
           [](Doorbells& bells, std::size_t worker, Channel channel, double spin) {
             std::optional<Doorbells::Ticket> ticket;
             without_gil([&] { ticket = bells.wait(worker, channel, Duration(spin)); });
             return ticket;
           })
      .def("finish", &Doorbells::finish);
}

}  // namespace envbatch
