#include "core/platform.hpp"

#if defined(_WIN32)
#include <windows.h>
#else
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <system_error>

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

#ifdef ENVBATCH_X86_KERNELS
// For Microsoft's runtime, Clang leaves out the library behind __builtin_cpu_supports, and the
// macros of <cpuid.h> clash with Microsoft's headers.
static std::array<unsigned, 4> cpuid(unsigned leaf) {
  unsigned eax = leaf, ebx = 0, ecx = 0, edx = 0;
  asm volatile("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx));
  return {eax, ebx, ecx, edx};
}
#endif

static std::vector<std::string> find_instruction_sets() {
#ifdef ENVBATCH_X86_KERNELS
  constexpr unsigned kFma = 1u << 12, kOsxsave = 1u << 27;  // in leaf 1
  constexpr unsigned kAvx2 = 1u << 5, kBmi2 = 1u << 8;      // in leaf 7, as are F, DQ, BW and VL
  constexpr unsigned kAvx512 = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  const unsigned older = cpuid(1)[2], newer = cpuid(0)[0] >= 7 ? cpuid(7)[1] : 0;
  // The system must also save the wider registers when it switches threads.
  constexpr unsigned kAvxRegisters = 0x06, kAvx512Registers = 0xE0;
  unsigned saved = 0, unused = 0;
  if (has(older, kOsxsave)) asm volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  if (has(saved, kAvxRegisters) && has(older, kFma) && has(newer, kAvx2 | kBmi2)) {
    if (has(saved, kAvx512Registers) && has(newer, kAvx512)) return {"avx512", "avx2", "generic"};
    return {"avx2", "generic"};
  }
#endif
  return {"generic"};
}

std::vector<std::string> instruction_sets() {
  static const std::vector<std::string> names = find_instruction_sets();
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

MappedFile::MappedFile(std::intptr_t file, std::size_t size) : size_(size) {
  const HANDLE mapping =
      CreateFileMappingW(reinterpret_cast<HANDLE>(file), nullptr, PAGE_READONLY, 0, 0, nullptr);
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

MappedFile::MappedFile(std::intptr_t file, std::size_t size)
    : data_(mmap(nullptr, size, PROT_READ, MAP_SHARED, static_cast<int>(file), 0)), size_(size) {
  if (data_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
}

MappedFile::~MappedFile() { munmap(data_, size_); }

#endif

}  // namespace envbatch
