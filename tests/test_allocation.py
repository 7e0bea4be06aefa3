"""A steady-state step allocates nothing in C++."""

import os
import subprocess
import sys

import pytest
from support import run_python

COUNTING_NEW = """
#include <atomic>
#include <cstdlib>
#include <new>

static std::atomic<long> count;
extern "C" long allocations() { return count; }
void* operator new(std::size_t size) { return ++count, std::malloc(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  void* memory = nullptr;
  return ++count, posix_memalign(&memory, std::size_t(alignment), size) ? nullptr : memory;
}
"""


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform != "linux", reason="uses LD_PRELOAD")
def test_a_step_allocates_no_more_than_an_empty_call(tmp_path):
    library = tmp_path / "counting_new.so"
    flags = ["-std=c++17", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run([os.environ.get("CXX", "c++"), *flags], input=COUNTING_NEW.encode(), check=True)
    printed = run_python(
        """
        import ctypes, itertools, envbatch
        allocations = ctypes.CDLL(None).allocations

        def made_by(call):
            # Long enough for games to end, as scratch memory is allocated on its first use.
            for _ in range(500):
                call()
            before = allocations()
            for _ in range(200):
                call()
            return (allocations() - before) / 200

        envs = envbatch.make_vec("CartPole-v1")
        print(made_by(envs.snapshot))
        # Older versions of pybind11 allocate in order to call any function.
        print(made_by(lambda: envs._pool.seed(None)))
        ids = ["CartPole-v1", "Pendulum-v1", "Taxi-v4"]
        batches = [*itertools.product(ids, [8, 20_000], [3])]
        batches += [("ALE/Breakout-v5", 4, 1), ("Hopper-v5", 4, 1)]
        for (env_id, size, threads), mode in itertools.product(batches, ["NextStep", "SameStep"]):
            envs = envbatch.make_vec(env_id, size, autoreset_mode=mode, num_threads=threads)
            # Seeded, so that a first use cannot fall among the counted steps by chance.
            envs.reset(seed=0)
            envs.action_space.seed(0)
            actions = envs.action_space.sample()
            print(made_by(lambda: envs.step(actions)))
        """,
        LD_PRELOAD=str(library),
    )
    snapshot, empty_call, *steps = map(float, printed.split())
    assert snapshot > empty_call, "the counter does not see the extension's allocations"
    assert max(steps) <= empty_call, steps
