#include "sim/box2d/linking.hpp"

#include <stdexcept>

#if defined(__linux__) && defined(__LP64__)
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace envbatch::box2d {

LoadedLibrary::LoadedLibrary(const std::string& path)
    : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD)) {
  if (!handle_) throw std::invalid_argument("its extension is not a shared library");
}

void* LoadedLibrary::address_of(const char* symbol) const {
  if (void* const address = dlsym(handle_, symbol)) return address;
  throw std::invalid_argument(std::string("it does not export ") + symbol);
}

void* LoadedLibrary::target_of(const char* symbol) const {
  void* const own = dlsym(handle_, symbol);
  return own ? own : dlsym(RTLD_DEFAULT, symbol);
}

void** LoadedLibrary::slot_for(const char* symbol) const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return nullptr;
  const auto entry = [map](Elf64_Sxword tag) -> std::uintptr_t {
    const Elf64_Dyn* each = map->l_ld;
    while (each->d_tag != DT_NULL && each->d_tag != tag) ++each;
    return each->d_tag == tag ? each->d_un.d_val : 0;
  };
  // glibc has added the library's base to these already, and musl has not.
  const auto table = [&](Elf64_Sxword tag) {
    return entry(tag) + (entry(tag) < map->l_addr ? map->l_addr : 0);
  };
  if (entry(DT_PLTREL) != DT_RELA) return nullptr;
  const auto* const calls = reinterpret_cast<const Elf64_Rela*>(table(DT_JMPREL));
  const auto* const symbols = reinterpret_cast<const Elf64_Sym*>(table(DT_SYMTAB));
  const auto* const names = reinterpret_cast<const char*>(table(DT_STRTAB));
  if (!calls || !symbols || !names) return nullptr;
  for (std::size_t index = 0; index < entry(DT_PLTRELSZ) / sizeof *calls; ++index) {
    const char* const name = names + symbols[ELF64_R_SYM(calls[index].r_info)].st_name;
    if (std::strcmp(name, symbol) == 0) {
      return reinterpret_cast<void**>(map->l_addr + calls[index].r_offset);
    }
  }
  return nullptr;
}

bool LoadedLibrary::overwrite(void** slot, void* value) const {
  // A hardened build has made the slots read-only.
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(slot) / page * page;
  if (mprotect(reinterpret_cast<void*>(start), page, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(slot, value, __ATOMIC_RELEASE);
  return true;
}

}  // namespace envbatch::box2d

#else

namespace envbatch::box2d {

LoadedLibrary::LoadedLibrary(const std::string&) {
  throw std::invalid_argument("envbatch can call it only on 64-bit Linux");
}
void* LoadedLibrary::address_of(const char*) const { return handle_; }
void* LoadedLibrary::target_of(const char*) const { return nullptr; }
void** LoadedLibrary::slot_for(const char*) const { return nullptr; }
bool LoadedLibrary::overwrite(void**, void*) const { return false; }

}  // namespace envbatch::box2d

#endif
