"""The engine, built for 64-bit Arm and run under qemu, gives this machine's bits."""

import pytest
from programs import HERE, assert_plays_as_the_extension, build, require
from support import IDS

pytestmark = [pytest.mark.arm, pytest.mark.timeout(1800)]
GAMES = ["Pong", "Breakout", "MontezumaRevenge", "Pitfall2", "Robotank", "ElevatorAction"]


@pytest.fixture(scope="module")
def command():
    require("aarch64-linux-gnu-g++", "qemu-aarch64")
    folder = build(
        "arm",
        ENVBATCH_PROGRAM=HERE / "play.cpp",
        CMAKE_BUILD_TYPE="Release",
        CMAKE_SYSTEM_NAME="Linux",
        CMAKE_SYSTEM_PROCESSOR="aarch64",
        CMAKE_CXX_COMPILER="aarch64-linux-gnu-g++",
    )
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", folder / "_core"]


@pytest.mark.parametrize("env_id", IDS)
def test_an_env(command, env_id):
    assert_plays_as_the_extension(command, env_id, 3001, 80)


@pytest.mark.parametrize("game", GAMES)
def test_a_game(command, game):
    assert_plays_as_the_extension(command, f"ALE/{game}-v5", 3, 200)
