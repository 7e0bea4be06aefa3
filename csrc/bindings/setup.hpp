// What envs are made from, as Python gives it.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "core/envs.hpp"

namespace envbatch {

namespace py = pybind11;

template <class T> using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Tables = std::map<std::string, Array<double>>;
using Blobs = std::map<std::string, std::string>;
using Loans = std::map<std::string, std::vector<std::pair<std::uintptr_t, std::size_t>>>;

inline Setup setup_of(std::size_t size, bool exact, const Tables& tables, const Blobs& blobs,
                      const Loans& loans) {
  Setup setup{size, exact, {}, blobs, {}};
  for (const auto& [name, loan] : loans) {
    for (const auto& [address, count] : loan) setup.borrowed[name].push_back({address, count});
  }
  for (const auto& [name, table] : tables) {
    setup.tables[name].assign(table.data(), table.data() + table.size());
  }
  return setup;
}

}  // namespace envbatch
