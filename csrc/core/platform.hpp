// The few calls that differ between operating systems and processors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace envbatch {

// Changes in the child of a fork. Unlike the process id, it costs no system call to read.
unsigned fork_generation();

// Tells the processor that this thread is waiting in a loop.
void spin_hint();

// memcpy, for bytes that will not be read soon. It neither fetches the target nor fills the cache.
void copy_past_cache(std::byte* target, const std::byte* source, std::size_t bytes);

// The instruction sets that this build has and this processor runs, best first.
std::vector<std::string> instruction_sets();
// Throws std::invalid_argument unless it is one of those.
void require_instruction_set(const std::string& name);

std::uint64_t physical_memory();

// A file's bytes, read-only. Unlike Python's mmap it keeps no descriptor open, of which a process
// may have fewer than a dataset has chunks.
class MappedFile {
 public:
  // `file` is a descriptor, or on Windows a handle.
  MappedFile(std::intptr_t file, std::size_t size);
  MappedFile(const MappedFile&) = delete;
  ~MappedFile();

  const void* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  void* data_;
  std::size_t size_;
};

}  // namespace envbatch
