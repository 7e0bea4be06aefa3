"""`make sanitize` runs all of these, and CI those marked `sanitize_short`."""

import concurrent.futures
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from programs import (
    HERE,
    JAXLIB,
    ROOT,
    STOP_AT_THE_FIRST,
    assert_plays_as_the_extension,
    build,
    configure,
    require,
    run,
)

CORE = sorted(ROOT.glob("csrc/core/*.cpp"))
LONG = [pytest.mark.sanitize, pytest.mark.timeout(7200)]
# None of these forks, which ThreadSanitizer cannot follow in a process that has threads.
THREADED = """
    test_async.py test_threads.py experience/test_replay.py
    atari/test_atari_contract.py::test_results_depend_on_neither_threads_nor_instruction_set
    atari/test_atari_contract.py::test_each_async_trajectory_equals_its_synchronous_one
    mujoco_tasks/test_mujoco_contract.py
    mujoco_tasks/test_fast_physics.py::test_each_async_trajectory_equals_its_synchronous_one
    mujoco_tasks/test_fast_single_envs.py::test_lifted_envs_give_the_bits_of_a_bare_batch
    dm_control_suite/test_suite_tasks.py::test_results_do_not_depend_on_threads
    dm_control_suite/test_suite_fast_physics.py::test_each_async_trajectory_equals_its_synchronous_one
    dm_control_suite/test_suite_single_envs.py::test_a_usual_chain_is_all_native
    grids/test_grid_batches.py::test_threads_change_nothing
    box2d_envs/test_box2d_parity.py::test_threads_and_instruction_sets_change_nothing
    crafter_game/test_crafter_batches.py::test_results_do_not_depend_on_threads_or_the_batchs_size
    single/test_batches.py::test_each_envs_statistics_are_its_own_and_are_live
    single/test_batches.py::test_what_a_script_changes_takes_effect
    single/test_batches.py::test_a_game_that_was_made_beforehand_stays_on_its_own_emulator
    single/test_batches.py::test_make_vec_lifts_the_wrappers_that_it_knows
    single/test_batches.py::test_sb3s_vec_env_is_dummy_vec_env_with_its_monitor_files
"""
EVERYTHING = """
    test_fuzz.py test_snapshots.py test_actions.py test_arrays.py test_attributes.py test_parity.py
    experience/test_replay.py experience/test_saving.py experience/test_selectors.py
    mujoco_tasks/test_mujoco_contract.py mujoco_tasks/test_mujoco_faults.py plugins
    mujoco_tasks/test_rigid_engine.py mujoco_tasks/test_fast_physics.py
    mujoco_tasks/test_fast_single_envs.py
    dm_control_suite/test_suite_tasks.py dm_control_suite/test_suite_single_envs.py
    dm_control_suite/test_suite_fast_physics.py bsuite_envs grids box2d_envs crafter_game
    wrapped/test_each_wrapper.py workers/test_workers.py
    atari/test_atari_contract.py atari/test_generated_roms.py
    single/test_one_env.py single/test_chains.py single/test_batches.py
    jax_programs/test_jax.py::test_on_the_installed_jax
"""
# These measure memory, or count threads, which a sanitizer adds to.
DISTURBED = "not (_mb or _kib or memory or stored_once or sleeps or no_thread)"


def long(test):
    for mark in LONG:
        test = mark(test)
    return test


def in_parallel(work, items):
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(work, items))


@pytest.mark.sanitize
@pytest.mark.sanitize_short
@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
def test_the_pool(sanitizers, tmp_path):
    compiler = [os.environ.get("CXX", "c++"), f"-fsanitize={sanitizers}", "-pthread"]
    flags = f"{STOP_AT_THE_FIRST} -O0 -std=c++17 -ffp-contract=off"
    flags += " -DONLY_CARTPOLE -DENVBATCH_ISA=generic"
    sources = [*CORE, ROOT / "csrc/families/classic/cartpole.cpp", HERE / "play.cpp"]
    # As one file, which reads the standard headers once.
    (tmp_path / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    run(*compiler, *flags.split(), f"-I{ROOT}/csrc", "all.cpp", "-o", "play", cwd=tmp_path)
    assert_plays_as_the_extension([*without_aslr(), tmp_path / "play"], "CartPole-v1", 40_000, 30)


def without_aslr():
    """Older sanitizers crash at start under newer kernels' wider randomisation."""
    return ["setarch", "-R"]


def tidy(sources):
    require("clang-tidy")
    import pybind11

    # Configuring writes the lists that catalog.cpp and module.cpp include.
    lists = configure(
        "tidy", Python_EXECUTABLE=sys.executable, pybind11_DIR=pybind11.get_cmake_dir()
    )
    folders = [ROOT / "csrc", ROOT / "python/envbatch/include", lists]
    flags = ["-std=c++17", "-DENVBATCH_ISA=generic", *(f"-I{each}" for each in folders)]
    flags += [f"-isystem{each}" for each in (pybind11.get_include(), sysconfig.get_path("include"))]
    flags += ["-DENVBATCH_HAS_XLA", f"-isystem{JAXLIB / 'include'}"] * JAXLIB.exists()

    def findings(source):
        return subprocess.run(
            ["clang-tidy", "--quiet", source, "--", *flags], capture_output=True, text=True
        )

    results = in_parallel(findings, sources)
    assert not [each.stdout for each in results if each.returncode], "".join(
        each.stdout for each in results
    )


@long
def test_clang_tidy_on_everything():
    tidy(sorted(ROOT.glob("csrc/**/*.cpp")))


@long
@pytest.mark.parametrize(
    ("sanitizers", "runtime", "tests"),
    [("address,undefined", "libasan.so", EVERYTHING), ("thread", "libtsan.so", THREADED)],
    ids=["address", "thread"],
)
def test_the_extension(sanitizers, runtime, tests, tmp_path):
    import pybind11

    require("g++")
    folder = build(
        runtime.removesuffix(".so"),
        CMAKE_CXX_COMPILER="g++",
        CMAKE_CXX_FLAGS=f"-fsanitize={sanitizers} {STOP_AT_THE_FIRST}",
        CMAKE_BUILD_TYPE="None",
        ENVBATCH_GENERIC_ONLY=sanitizers == "thread",
        Python_EXECUTABLE=sys.executable,
        pybind11_DIR=pybind11.get_cmake_dir(),
    )
    shutil.copy(HERE / "sanitized.py", tmp_path / "sitecustomize.py")
    # The C++ runtime must be there from the start too, for exceptions to be intercepted.
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in (runtime, "libstdc++.so")
    ]
    settings = {
        "SANITIZED_CORE": next(folder.glob("_core*.so")),
        "PYTHONPATH": tmp_path,
        "HYPOTHESIS_EXAMPLES": os.environ.get("HYPOTHESIS_EXAMPLES", 200),
        # Python never frees some of its own memory.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "TSAN_OPTIONS": "halt_on_error=1:die_after_fork=0:ignore_noninstrumented_modules=1",
        "LD_PRELOAD": " ".join(libraries),
    }
    environment = [f"{name}={value}" for name, value in settings.items()]
    is_loaded = f"from envbatch import _core; assert {str(folder)!r} in _core.__file__"
    run(*without_aslr(), "env", *environment, sys.executable, "-c", is_loaded)
    options = ["-q", "--capture=sys", "--timeout=1800", "-k", DISTURBED]
    # EnvPool frees with `free` what pybind11's shared tables took with `new`, which is reported.
    options.append("--ignore=grids/test_grid_envpool.py")
    run(
        *without_aslr(),
        "env",
        *environment,
        sys.executable,
        "-m",
        "pytest",
        *options,
        *tests.split(),
        cwd=ROOT / "tests",
    )


@long
def test_any_bytes_as_a_rom():
    require("clang++")
    folder = build(
        "fuzz",
        ENVBATCH_PROGRAM=HERE / "fuzz_rom.cpp",
        ENVBATCH_GENERIC_ONLY=True,
        CMAKE_CXX_COMPILER="clang++",
        CMAKE_CXX_FLAGS=f"-fsanitize=fuzzer-no-link,address,undefined {STOP_AT_THE_FIRST}",
        CMAKE_EXE_LINKER_FLAGS="-fsanitize=fuzzer",
        CMAKE_TRY_COMPILE_TARGET_TYPE="STATIC_LIBRARY",
    )
    (folder / "corpus").mkdir(exist_ok=True)
    seconds = os.environ.get("FUZZ_SECONDS", 240)
    limits = f"-max_total_time={seconds} -timeout=10 -max_len=512 -len_control=0"
    run(*without_aslr(), "./_core", *limits.split(), "corpus", cwd=folder)
