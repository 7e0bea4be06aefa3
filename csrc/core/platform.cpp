#include "core/platform.hpp"

#if defined(_WIN32)
#include <io.h>
#include <windows.h>
#else
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#if defined(__linux__)
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#endif

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace envbatch {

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
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
      __builtin_cpu_supports("fma")) {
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

void require_instruction_set(const std::string& name) {
  for (const std::string& usable : instruction_sets()) {
    if (usable == name) return;
  }
  throw std::invalid_argument("this processor cannot run " + name);
}

#if defined(_WIN32)

unsigned fork_generation() { return 0; }

std::uint64_t physical_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

MappedFile::MappedFile(int descriptor, std::size_t size) : size_(size) {
  const auto file = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  const HANDLE mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  data_ = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : nullptr;
  const auto error = static_cast<int>(GetLastError());
  if (mapping) CloseHandle(mapping);
  if (!data_) throw std::system_error(error, std::system_category(), "MapViewOfFile");
}

MappedFile::~MappedFile() { UnmapViewOfFile(data_); }

#else

unsigned fork_generation() {
  static unsigned forks = 0;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

std::uint64_t physical_memory() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

MappedFile::MappedFile(int descriptor, std::size_t size)
    : data_(mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0)), size_(size) {
  if (data_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
}

MappedFile::~MappedFile() { munmap(data_, size_); }

#endif

#if defined(__linux__)

void end_with_parent(int parent) {
  std::thread([parent] {
    while (getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    kill(0, SIGKILL);
  }).detach();
}

bool has_packet(int socket, int milliseconds) {
  pollfd entry{socket, POLLIN, 0};
  return poll(&entry, 1, milliseconds) > 0;
}

void offer_packet(int socket, const void* bytes, std::size_t size) {
  send(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool sleep_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value, double seconds) {
  const timespec rest{0, static_cast<long>(seconds * 1e9)};
  return syscall(SYS_futex, &word, FUTEX_WAIT, value, &rest) == 0 || errno != EINTR;
}

void wake_sleeper(std::atomic<std::uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, 1); }

#else

[[noreturn]] static void refuse() { throw std::runtime_error("worker processes need Linux"); }

void end_with_parent(int) { refuse(); }
bool has_packet(int, int) { refuse(); }
void offer_packet(int, const void*, std::size_t) { refuse(); }
bool sleep_while_equal(std::atomic<std::uint32_t>&, std::uint32_t, double) { refuse(); }
void wake_sleeper(std::atomic<std::uint32_t>&) { refuse(); }

#endif

}  // namespace envbatch
