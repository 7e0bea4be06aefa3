// A shared library's env, whose description has been checked.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/column.hpp"
#include "envbatch_plugin.h"

namespace envbatch {

// Both throw std::invalid_argument, naming what is wrong.
const envbatch_plugin& checked_plugin(std::uintptr_t address);
envbatch_description describe_plugin(const envbatch_plugin& plugin,
                                     const std::vector<double>& parameters);

std::vector<envbatch_parameter> parameters_of(const envbatch_plugin& plugin);
// An observation that is no Dict counts as one entry.
std::vector<envbatch_entry> entries_of(const envbatch_description& description);
Column column_of(const envbatch_entry& entry);

}  // namespace envbatch
