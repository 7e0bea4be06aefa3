// Copies fields out of a batch and into it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/batch.hpp"

namespace envbatch {

// New values of one field, a row for each env that is written.
struct Assignment {
  std::string field;
  const std::byte* rows;
  std::size_t stride;  // 0 gives every env the first row
  // In place of the rows, if the field holds lists: each env's, or one for them all.
  std::vector<std::string> lists{};
};

const Field& find_field(const std::vector<Field>& fields, const std::string& name);

void read_field(const Field& field, EnvSet envs, std::byte* rows);

// Writes everything or, if an env would be left at fault, throws and writes nothing.
void write_fields(Batch& batch, EnvSet envs, const std::vector<Assignment>& assignments);

}  // namespace envbatch
