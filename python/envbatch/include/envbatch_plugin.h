/* The interface through which a shared library adds a native env to envbatch. C99 or C++.
 *
 * A plugin holds only dynamics. It defines one object,
 *
 *   const envbatch_plugin envbatch_env = {.version = ENVBATCH_PLUGIN_VERSION, ...};
 *
 * and envbatch does the threads, seeding, time limits, autoreset and snapshots.
 */
#ifndef ENVBATCH_PLUGIN_H
#define ENVBATCH_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each version only adds members at the ends of structs, so older plugins load as they are. */
#define ENVBATCH_PLUGIN_VERSION 2

/* An env's generator: NumPy's PCG64, seeded as Gymnasium seeds `np_random`. */
typedef struct envbatch_random {
  uint64_t state[2], increment[2];
  uint32_t has_spare, spare;
} envbatch_random;

enum { ENVBATCH_FLOAT32, ENVBATCH_FLOAT64, ENVBATCH_UINT8, ENVBATCH_INT32, ENVBATCH_INT64 };

typedef struct envbatch_space {
  /* Above 0 for Discrete(choices), which needs no other member. Such an action is an int32_t and
   * such an observation an int64_t. */
  int32_t choices;
  /* Otherwise a Box. That of actions is float32 with one dimension. */
  int32_t dtype;
  uint32_t ndim, shape[4];
  double low, high;
  /* If not null, a bound for each element, in memory that outlasts the call. */
  const double *lows, *highs;
} envbatch_space;

/* One entry of a Dict observation. */
typedef struct envbatch_entry {
  /* Its key. A slash divides the keys of nested dictionaries. */
  const char* name;
  envbatch_space space;
  /* Above 0 for text of up to so many printable ASCII characters, which needs no `space`. A row has
   * that many bytes, with zeros after the text. */
  uint32_t text_bytes;
} envbatch_entry;

typedef struct envbatch_description {
  envbatch_space observation, action;
  /* The size of one env's state, which is plain bytes with no pointers. It starts as zeros. */
  size_t state_bytes;
  /* Roughly what one env's step costs. It decides how work is shared, and never a result. */
  double step_nanoseconds;
  /* If not null, observations are a Dict of these in place of `observation`. The list ends with a
   * null name, and is in memory that outlasts the call. */
  const envbatch_entry* entries;
} envbatch_description;

typedef struct envbatch_parameter {
  const char* name;
  double default_value;
} envbatch_parameter;

/* But for `parameters`, each array has a row for every env, and is indexed by env id. */
typedef struct envbatch_batch {
  const double* parameters;
  void* states;
  envbatch_random* randoms;
  void* observations;
  double* const* infos; /* an array for each of the plugin's info names */
  /* These three are null outside `step`. The last two start as zeros. */
  const void* actions;
  double* rewards;
  bool* terminated;
  /* For a Dict observation, an array for each entry, in the order of the description's list. */
  void* const* entries;
} envbatch_batch;

/* Works on the envs from `begin` up to `end`. Threads call it at once for disjoint ranges. Like
 * `describe` and `check`, it gives null, or the reason for an error in memory that outlasts it. */
typedef const char* envbatch_function(const envbatch_batch* batch, size_t begin, size_t end);

typedef struct envbatch_plugin {
  uint32_t version;
  /* A snapshot fits a plugin with the same two. Raise the second when the state's layout changes.
   */
  const char* name;
  uint32_t state_version;

  /* Each list ends with a null name, or is null. Parameters are arguments of `make_vec`. */
  const envbatch_parameter* parameters;
  const char* const* info_names;

  /* `description` starts as zeros. */
  const char* (*describe)(const double* parameters, envbatch_description* description);
  envbatch_function* reset;
  /* Discrete actions are in range, and others are not NaN. */
  envbatch_function* step;
  /* Writes every byte of the observations and infos, and changes nothing else. It follows `reset`
   * and `step`, and may also meet a state of zeros. */
  envbatch_function* observe;
  /* Whether a state from a snapshot is safe to step. If null, any is taken to be. */
  const char* (*check)(const double* parameters, const void* state);
} envbatch_plugin;

#if defined(_WIN32)
__declspec(dllexport) extern const envbatch_plugin envbatch_env;
#else
__attribute__((visibility("default"))) extern const envbatch_plugin envbatch_env;
#endif

/* The upper 64 bits of the product. */
static inline uint64_t envbatch_upper_half_(uint64_t left, uint64_t right) {
#if defined(__SIZEOF_INT128__)
  __extension__ typedef unsigned __int128 wide;
  return (uint64_t)((wide)left * right >> 64);
#else
  const uint64_t mask = 0xffffffff;
  const uint64_t lower = (left >> 32) * (right & mask) + ((left & mask) * (right & mask) >> 32);
  const uint64_t middle = (left & mask) * (right >> 32) + (lower & mask);
  return (left >> 32) * (right >> 32) + (lower >> 32) + (middle >> 32);
#endif
}

static inline uint64_t envbatch_next64(envbatch_random* random) {
  const uint64_t factor[2] = {0x4385df649fccf645, 0x2360ed051fc65da4};
  const uint64_t low = random->state[0] * factor[0] + random->increment[0];
  const uint64_t high = envbatch_upper_half_(random->state[0], factor[0]) +
                        random->state[0] * factor[1] + random->state[1] * factor[0] +
                        random->increment[1] + (low < random->increment[0]);
  const uint64_t turn = high >> 58;
  random->state[0] = low;
  random->state[1] = high;
  return (low ^ high) >> turn | (low ^ high) << (-turn & 63);
}

/* `np_random.uniform(low, high)` */
static inline double envbatch_uniform(envbatch_random* random, double low, double high) {
  return low + (high - low) * ((double)(envbatch_next64(random) >> 11) / 9007199254740992.0);
}

/* `np_random.integers(count)` */
static inline uint32_t envbatch_integer(envbatch_random* random, uint32_t count) {
  while (count > 1) {
    uint64_t bits = random->spare;
    random->has_spare = !random->has_spare;
    if (random->has_spare) {
      bits = envbatch_next64(random);
      random->spare = (uint32_t)(bits >> 32);
    }
    bits = (bits & 0xffffffff) * count;
    if ((uint32_t)bits >= -count % count) return (uint32_t)(bits >> 32);
  }
  return 0;
}

#ifdef __cplusplus
}
#endif

#endif
