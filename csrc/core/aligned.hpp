// Storage that starts on a cache line, so that neither SIMD loads nor threads straddle one.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace envbatch {

inline constexpr std::size_t kCacheLine = 64;

template <class T> struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <class Other> CacheLineAllocator(const CacheLineAllocator<Other>&) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLine}));
  }
  void deallocate(T* values, std::size_t) {
    ::operator delete(values, std::align_val_t{kCacheLine});
  }
  bool operator==(const CacheLineAllocator&) const { return true; }
  bool operator!=(const CacheLineAllocator&) const { return false; }
};

template <class T> using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace envbatch
