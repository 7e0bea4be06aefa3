// Hints to the compiler, for the loops that run for every instruction and every write.
#pragma once

#define ENVBATCH_INLINE [[gnu::always_inline]] inline
#define ENVBATCH_LIKELY(condition) __builtin_expect(bool(condition), 1)
#define ENVBATCH_UNLIKELY(condition) __builtin_expect(bool(condition), 0)
