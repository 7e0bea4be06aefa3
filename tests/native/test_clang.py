"""The extension, built with Clang and libc++ as it is for macOS."""

import other_builds
import pytest
import selection
from programs import ROOT, require, run

pytestmark = [pytest.mark.clang, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def python():
    return other_builds.with_clang()


def test_it_is_loaded_with_libcxx(python):
    loaded = python.run("-c", "import envbatch; print(open('/proc/self/maps').read())")
    extensions = {line.split(maxsplit=5)[5] for line in loaded.splitlines() if "/_core." in line}
    assert extensions == {str(python.extension)}
    assert "/libc++.so" in loaded


def test_the_bits_are_this_builds(python, tmp_path):
    other_builds.assert_same_bits(python, tmp_path)


def test_some_tests_of_each_area(python):
    box2d = {"box2d_envs/test_box2d_parity.py": "random_play or drives_off or change_nothing"}
    selection.assert_passes(python, selection.KEYWORDS | box2d)


@pytest.mark.parametrize(
    "source",
    [
        "families/classic/pendulum.cpp",
        "sim/atari2600/beam.cpp",
        "sim/rigid/engine.cpp",
        "transforms/lookup.cpp",
        "transforms/resize.cpp",
    ],
)
def test_it_accepts_the_neon_code(source):
    require("clang++", "aarch64-linux-gnu-g++")  # the second for its headers
    run(
        *("clang++", "--target=aarch64-linux-gnu", "-std=c++17", "-fsyntax-only"),
        *("-Wall", "-Wextra", "-Werror", "-DENVBATCH_ISA=generic"),
        *("-I", ROOT / "csrc", ROOT / "csrc" / source),
    )
