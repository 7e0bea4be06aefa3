// Plays envs without Python, for builds that cannot load it: under qemu, or a quick sanitizer's.
// programs.py writes the setup to the standard input, and makes the same calls on the extension.

#include <cstdint>
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

#include "core/pool.hpp"
#include "families/catalog.hpp"

namespace envbatch::generic {
std::unique_ptr<Envs> make_cartpole(const Setup&);
}

namespace {

using namespace envbatch;

template <class Values> void read_named(std::map<std::string, Values>& named) {
  std::size_t count = 0, size = 0;
  std::string name;
  for (std::cin >> count; count > 0 && std::cin >> name >> size; --count) {
    Values& values = named[name];
    values.resize(size);
    std::cin.ignore().read(reinterpret_cast<char*>(values.data()),
                           static_cast<std::streamsize>(size * sizeof values[0]));
  }
}

}  // namespace

int main() {
  std::string kind;
  Setup setup{};
  std::size_t steps = 0, threads = 0;
  std::int64_t time_limit = 0;
  std::cin >> kind >> setup.size >> steps >> threads >> time_limit;
  read_named(setup.tables);
  read_named(setup.blobs);
  std::map<std::string, std::vector<std::byte>> constants;
  read_named(constants);
#ifdef ONLY_CARTPOLE
  auto envs = generic::make_cartpole(setup);
#else
  auto envs = make_envs(kind, "generic", setup);
#endif
  const std::size_t size = setup.size;
  Pool pool(std::move(envs), size, {Autoreset::kNextStep, time_limit}, threads);
  std::vector<Assignment> assignments;
  for (const auto& [name, row] : constants) assignments.push_back({name, row.data(), 0});
  pool.write(EnvSet::range(0, size), assignments);
  const Description& description = pool.batch().description();
  const std::vector<Column>& columns = pool.batch().columns();

  std::vector<AlignedVector<std::byte>> storage;
  std::vector<void*> results;
  for (const Column& column : columns) {
    results.push_back(storage.emplace_back(size * column.row_bytes()).data());
  }
  std::vector<std::uint32_t> seeds;
  for (std::uint32_t env = 0; env < size; ++env) seeds.push_back(env);
  const std::vector<std::uint8_t> everyone(size, 1);
  std::vector<double> options;
  for (const ResetOption& option : description.reset_options)
    options.push_back(option.default_value);
  pool.reset({seeds.data(), 1, everyone.data()}, nullptr, options.data(), results.data());

  std::vector<std::int64_t> choices(size);
  std::vector<float> amounts(size);
  std::vector<EnvId> ids(size);
  const ActionSpace space = description.action;
  const void* actions = space.is_discrete() ? static_cast<void*>(choices.data()) : amounts.data();
  for (std::size_t step = 0; step < steps; ++step) {
    for (std::size_t env = 0; env < size; ++env) {
      const auto number = static_cast<std::int64_t>((step * step / 5 + env) % 19);
      choices[env] = space.is_discrete() ? number % space.choices : 0;
      amounts[env] = static_cast<float>(number - 9) / 8;
    }
    if (step % 3 == 2) {
      pool.send(EnvSet::range(0, size), actions);
      pool.recv(size, ids.data(), results.data());
    } else {
      pool.step(actions, results.data());
    }
    // Reward, terminated, truncated and the observations.
    for (std::size_t column = 0; column < 3 + description.observations.size(); ++column) {
      std::fwrite(storage[column].data(), 1, storage[column].size(), stdout);
    }
  }
  // The pool must end cleanly with work in flight.
  pool.send(EnvSet::range(0, size), actions);
}
