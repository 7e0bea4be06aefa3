// Takes the place of two functions in the runtime of GCC for Windows.
#if defined(__MINGW32__) && !defined(__clang__)

#include <pthread.h>

#include <cmath>
#include <memory>

namespace {

struct Farewell {
  void (*destroy)(void*);
  void* object;
  Farewell* earlier;
};

// Keys are cleared in the order of their making, and this one is made as the extension loads.
const pthread_key_t farewells = [] {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* latest) {
    for (std::unique_ptr<Farewell> each(static_cast<Farewell*>(latest)); each;
         each.reset(each->earlier)) {
      each->destroy(each->object);
    }
  });
  return key;
}();

}  // namespace

// GCC's own runs a thread_local's destructor after another key has freed the object's memory.
extern "C" int __cxa_thread_atexit(void (*destroy)(void*), void* object, void*) noexcept {
  auto* const earlier = static_cast<Farewell*>(pthread_getspecific(farewells));
  return pthread_setspecific(farewells, new Farewell{destroy, object, earlier});
}

// GCC merges a sine and a cosine into this call, which Microsoft's library does not have.
extern "C" void sincos(double angle, double* sine, double* cosine) {
  const volatile double unmerged = angle;
  *sine = std::sin(angle);
  *cosine = std::cos(unmerged);
}

#endif
