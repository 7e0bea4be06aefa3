"""The whole package, built for 64-bit Arm and run in an Arm Python under qemu."""

import collections
import re
import subprocess

import numpy as np
import other_builds
import pytest
import selection
import shrunk
from programs import HERE

pytestmark = [pytest.mark.arm, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def python():
    return other_builds.on_arm()


def instructions_in(python, part):
    """How often each occurs, by its name and the kind of its first register: `v` is NEON's."""
    objects = list(python.objects.glob(f"**/{part}_generic.dir/**/*.o"))
    listing = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", *objects], text=True)
    return collections.Counter(re.findall(r"^ +\w+:\t\w+ \t(\w+)\t([a-z])", listing, re.M))


@pytest.mark.parametrize(
    ("part", "vector", "scalar"),
    [
        ("families_classic", "fmul", "fmul"),
        ("families_classic", "fcvtl", "fcvt"),
        ("sim_rigid", "fmla", "fmadd"),
        ("sim_rigid", "fsqrt", "fsqrt"),
    ],
)
def test_the_physics_is_neon(python, part, vector, scalar):
    counts = instructions_in(python, part)
    assert counts[vector, "v"] > 3 * (counts[scalar, "d"] + counts[scalar, "s"])


@pytest.mark.parametrize(
    ("part", "names"), [("sim_atari2600", ["tbl"]), ("transforms", ["tbl", "tbx", "uqxtn"])]
)
def test_the_pictures_are_neon(python, part, names):
    counts = instructions_in(python, part)
    assert [name for name in names if not counts[name, "v"]] == []


def test_the_bits_are_this_machines(python, tmp_path):
    other_builds.assert_same_bits(python, tmp_path)


def test_some_tests_of_each_area(python):
    # qemu aborts when the child of a process with threads starts one. The rest want OpenCV's exact
    # pixels, for which the next test stands.
    but = ["through_a_fork", "ale_pair", "equals_its and Breakout", "random_sizes"]
    selection.assert_passes(python, selection.KEYWORDS, but)


def test_opencv_may_round_otherwise_there_and_we_do_not(python, tmp_path):
    python.run(HERE / "shrunk.py", tmp_path / "there.npz")
    here, there = shrunk.pictures(), np.load(tmp_path / "there.npz")
    for ours, theirs in [("our wrapper", "OpenCV"), ("our game", "ale-py")]:
        np.testing.assert_array_equal(there[ours], here[theirs])
        differences = np.abs(there[theirs].astype(int) - here[theirs])
        print(f"{theirs}: {np.count_nonzero(differences)} of {differences.size} pixels differ")
        assert differences.max() <= 1
        assert differences.mean() < 1e-3
