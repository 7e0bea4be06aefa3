#include "core/cpus.hpp"

#if defined(__linux__)
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#elif defined(_WIN32)
#include <windows.h>
#endif

namespace envbatch {

#if defined(__linux__)
namespace {

// Room for 16,384 CPUs; one cpu_set_t has 1,024.
using Mask = cpu_set_t[16];

std::set<int> cpus_of_this_thread() {
  Mask mask{};
  std::set<int> cpus;
  if (sched_getaffinity(0, sizeof mask, mask) != 0) return cpus;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask));
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask)) cpus.insert(cpu);
  }
  return cpus;
}

// Asking a runtime for its places starts it, so that is done only if binding was asked for.
bool is_binding_asked_for() {
  const auto names = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it races only with setenv, which the core never calls
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return std::any_of(names.begin(), names.end(), is_set);
}

// Wheels bring copies of their own, so there may be several.
std::vector<std::string> openmp_runtimes() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* library, std::size_t, void* found) {
    for (const char* name : {"/libgomp", "/libomp", "/libiomp"}) {
      if (!library->dlpi_name || !std::strstr(library->dlpi_name, name)) continue;
      static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
    }
    return 0;
  };
  dl_iterate_phdr(visit, &paths);
  return paths;
}

// The groups of CPUs that a runtime binds its threads to. The main thread gets the first.
std::vector<std::set<int>> places_of(const std::string& runtime) {
  std::vector<std::set<int>> places;
  void* const library = dlopen(runtime.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return places;
  const auto count = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  for (int place = 0; count && size && list && place < count(); ++place) {
    std::vector<int> cpus(size(place));
    list(place, cpus.data());
    places.emplace_back(cpus.begin(), cpus.end());
  }
  dlclose(library);
  return places;
}

}  // namespace

std::vector<int> allowed_cpus() {
  const std::set<int> own = cpus_of_this_thread();
  std::set<int> cpus = own;
  if (is_binding_asked_for()) {
    for (const std::string& runtime : openmp_runtimes()) {
      const std::vector<std::set<int>> places = places_of(runtime);
      // Any other mask is the user's own choice.
      if (places.empty() || places[0] != own) continue;
      for (const std::set<int>& place : places) cpus.insert(place.begin(), place.end());
    }
  }
  return {cpus.begin(), cpus.end()};
}

void unbind(std::thread& thread) {
  if (!is_binding_asked_for()) return;
  Mask mask{};
  for (const int cpu : allowed_cpus()) CPU_SET_S(cpu, sizeof mask, mask);
  pthread_setaffinity_np(thread.native_handle(), sizeof mask, mask);
}

#elif defined(_WIN32)

std::vector<int> allowed_cpus() {
  // The masks cover one group of up to 64 CPUs, so a full one says nothing about the others.
  DWORD_PTR own = 0, all = 0;
  std::vector<int> cpus;
  if (!GetProcessAffinityMask(GetCurrentProcess(), &own, &all) || own == all) return cpus;
  for (int cpu = 0; own; ++cpu, own >>= 1) {
    if (own & 1) cpus.push_back(cpu);
  }
  return cpus;
}

// A thread starts with the mask of its process, and not that of its maker.
void unbind(std::thread&) {}

#else

std::vector<int> allowed_cpus() { return {}; }
void unbind(std::thread&) {}

#endif

}  // namespace envbatch
