#include "core/field_access.hpp"

#include <cstring>
#include <stdexcept>

namespace envbatch {
namespace {

// Whether the envs can go on sharing one value of this field after the assignment.
bool stays_shared(const Field& field, const Assignment& assignment, EnvSet envs, bool to_all) {
  const std::byte* shared = to_all ? assignment.rows : field.first;
  for (std::size_t index = 0; index < envs.size(); ++index) {
    const std::byte* row = assignment.rows + index * assignment.stride;
    if (std::memcmp(row, shared, field.column.row_bytes()) != 0) return false;
  }
  return true;
}

// A shared field holds one value, however many envs are written.
EnvSet holders(const Field& field, EnvSet envs) { return field.stride ? envs : envs.slice(0, 1); }

void write_field(const Field& field, EnvSet envs, const std::byte* rows, std::size_t stride) {
  const std::size_t bytes = field.column.row_bytes();
  for (std::size_t index = 0; index < envs.size(); ++index) {
    std::memcpy(field.of(envs[index]), rows + index * stride, bytes);
  }
}

}  // namespace

const Field& find_field(const std::vector<Field>& fields, const std::string& name) {
  for (const Field& field : fields) {
    if (field.column.name == name) return field;
  }
  throw std::invalid_argument("there is no field named " + name);
}

void read_field(const Field& field, EnvSet envs, std::byte* rows) {
  const std::size_t bytes = field.column.row_bytes();
  for (std::size_t index = 0; index < envs.size(); ++index) {
    std::memcpy(rows + index * bytes, field.of(envs[index]), bytes);
  }
}

void write_fields(Batch& batch, EnvSet envs, const std::vector<Assignment>& assignments) {
  std::vector<Field> fields = batch.fields();
  for (const Assignment& assignment : assignments) {
    const Field& field = find_field(fields, assignment.field);
    if (field.stride == 0 && !stays_shared(field, assignment, envs, envs.size() == batch.size())) {
      batch.unshare();
      fields = batch.fields();
    }
  }

  // Everything that can fail for lack of memory comes before the first write.
  std::vector<const Field*> targets;
  std::vector<std::vector<std::byte>> old_rows;
  for (const Assignment& assignment : assignments) {
    const Field& field = *targets.emplace_back(&find_field(fields, assignment.field));
    old_rows.emplace_back(holders(field, envs).size() * field.column.row_bytes());
    read_field(field, holders(field, envs), old_rows.back().data());
  }
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const Field& field = *targets[index];
    write_field(field, holders(field, envs), assignments[index].rows, assignments[index].stride);
  }

  envs.for_each([&](std::size_t env) {
    const char* fault = batch.fault(env);
    if (!fault) return;
    for (std::size_t index = 0; index < targets.size(); ++index) {
      const Field& field = *targets[index];
      write_field(field, holders(field, envs), old_rows[index].data(), field.column.row_bytes());
    }
    throw std::invalid_argument("env " + std::to_string(env) + " cannot take this state: " + fault +
                                ". No env was changed.");
  });
  envs.for_each([&](std::size_t env) { batch.refresh(env); });
}

}  // namespace envbatch
