#include "core/platform.hpp"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <system_error>
#include <thread>

namespace envbatch {
namespace {

unsigned forks = 0;

}  // namespace

unsigned fork_generation() {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

void spin_hint() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

void copy_past_cache(std::byte* target, const std::byte* source, std::size_t bytes) {
#if defined(__x86_64__)
  constexpr std::size_t kLine = 64, kLeastBytes = 4096;
  if (bytes >= kLeastBytes) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(target) % kLine;
    std::memcpy(target, source, head);
    for (target += head, source += head, bytes -= head; bytes >= kLine; bytes -= kLine) {
      for (int part = 0; part < 4; ++part, target += 16, source += 16) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(target),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(source)));
      }
    }
    _mm_sfence();
  }
#endif
  std::memcpy(target, source, bytes);
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
#ifdef ENVBATCH_X86_KERNELS
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
      names.emplace_back("avx512");
    }
    names.emplace_back("avx2");
  }
#endif
  names.emplace_back("generic");
  return names;
}

void end_with_parent(int parent) {
  std::thread([parent] {
    while (getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    kill(0, SIGKILL);
  }).detach();
}

MappedFile::MappedFile(int descriptor, std::size_t size)
    : data_(mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0)), size_(size) {
  if (data_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
}

MappedFile::~MappedFile() { munmap(data_, size_); }

}  // namespace envbatch
