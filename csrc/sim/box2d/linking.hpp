// What we ask of the dynamic linker, about a shared library that is loaded already. Linux only.
#pragma once

#include <string>

namespace envbatch::box2d {

class LoadedLibrary {
 public:
  // Throws std::invalid_argument on other systems, or if no such file is loaded.
  explicit LoadedLibrary(const std::string& path);

  // Throws std::invalid_argument if it has no such symbol.
  void* address_of(const char* symbol) const;

  // Sends the library's own calls of a function to `replacement`, in the whole process, and
  // stores where they went in `original`. False if it does not call through a slot that can change.
  template <class Function>
  bool divert(const char* symbol, Function* replacement, Function*& original) const {
    return divert(symbol, reinterpret_cast<void*>(replacement),
                  [&original](void* found) { original = reinterpret_cast<Function*>(found); });
  }

 private:
  template <class Keep> bool divert(const char* symbol, void* replacement, const Keep& keep) const {
    void** const slot = slot_for(symbol);
    void* const original = slot ? target_of(symbol) : nullptr;
    if (!original) return false;
    keep(original);
    return overwrite(slot, replacement);
  }

  void** slot_for(const char* symbol) const;
  void* target_of(const char* symbol) const;
  bool overwrite(void** slot, void* value) const;

  // It is never closed, since the library's slots come to point at us and ours at it.
  void* handle_ = nullptr;
};

}  // namespace envbatch::box2d
