"""Any bytes, given to what we parse, are refused or safe. `make sanitize` tries far more of them.

Records whose fields are forged are tested beside their envs, and so are a replay's links.
"""

import contextlib
import functools
import json
import re
import shutil
import zlib

import ale_py
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch._vector.errors import ResetNeeded
from envbatch._vector.snapshots import sealed
from envbatch.replay import Dataset, Replay, TooFewStepsError
from hypothesis import example, given
from hypothesis import strategies as some
from support import STORED

EDITS = some.lists(
    some.tuples(
        some.integers(0, 2**16),
        some.integers(0, 4),
        some.binary(max_size=4) | some.sampled_from([b"9" * 30, b"-1", b"nan", b" ", b"\xff" * 8]),
    ),
    min_size=1,
    max_size=3,
)
VALUES = some.sampled_from(
    [
        None,
        True,
        -1,
        0,
        1,
        3,
        2**31,
        2**63,
        10**30,
        0.5,
        float("nan"),
        float("inf"),
        "",
        "x",
        "../x",
        "O",
        [],
        [[]],
        [-1],
        [2**40],
        {},
    ]
)
# Games of several types of cartridge, and their sizes. They have no menu to get lost in.
CARTRIDGES = {
    "Tetris": 2048,
    "MontezumaRevenge": 8192,
    "ElevatorAction": 8192,
    "Robotank": 8192,
    "Solaris": 16384,
    "Pitfall2": 10240,
}


def edited(content, edits):
    content = bytearray(content)
    for place, length, new in edits:
        content[place % len(content) : place % len(content) + length] = new
    return bytes(content)


@functools.cache
def stacked(env_id):
    envs = make_vec(env_id, 1)
    return wrappers.DelayObservation(wrappers.FrameStackObservation(envs, 2), 2)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Hopper-v5"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(edits=EDITS, is_wrapped=some.booleans())
def test_a_snapshot(env_id, edits, is_wrapped):
    envs = stacked(env_id) if is_wrapped else stacked(env_id).unwrapped
    stacked(env_id).reset(seed=0)
    [before] = envs.snapshot()
    # A wrapper's own checksum comes first, and is put right too.
    end = next(at for at in range(4, len(before) + 1) if sealed(before[: at - 4]) == before[:at])
    try:
        envs.restore([sealed(edited(before[: end - 4], edits)) + before[end:]])
    except ValueError as error:
        assert "No env was changed" in str(error) and envs.snapshot() == [before]
        return
    try:
        for _ in range(3):
            assert envs.step(envs.action_space.sample())[1].shape == (1,)
    except ResetNeeded as error:  # the edit may have changed its phase
        assert "has not been reset" in str(error)


# What the docs say that opening a folder raises, by the exact class and the words of the message.
REFUSALS = {
    ValueError: r" is damaged: |which needs a newer envbatch",
    FileNotFoundError: r" is missing\.$",
    MemoryError: r"needs [\d,.]+ GB",
}


def open_and_use(folder):
    """How many of the two openers took it. What opens must work, though it may hold too little."""
    taken = 0
    for opener in (Replay.load, Dataset):
        try:
            store = opener(folder)
        except tuple(REFUSALS) as error:
            assert re.search(REFUSALS[type(error)], str(error))
            continue
        with contextlib.suppress(TooFewStepsError):
            assert len(store.sample(20, n_step=2, returns=True).reward) == 20
        with contextlib.suppress(TooFewStepsError):
            assert store.sample_sequences(5, 3).reward.shape == (5, 3)
        assert sum(map(len, store.episodes())) <= 1000
        taken += 1
    return taken


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def fresh_replay(scratch):
    folder = shutil.copytree(STORED / "replay-1", scratch / "replay", dirs_exist_ok=True)
    return folder, json.loads((folder / "replay.json").read_text())


def test_the_replay_that_is_edited_opens_without_edits(scratch):
    assert open_and_use(fresh_replay(scratch)[0]) == 2


def places_in(value):
    """Every container in a JSON value, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@given(which=some.integers(0, 99), edits=EDITS)
@example(which=80, edits=[(56, 4, bytes(4))])  # BadZipFile
@example(which=0, edits=[(20, 1, bytes(1))])  # SyntaxError or TokenError, from the header
def test_a_replays_chunk(scratch, which, edits):
    folder, manifest = fresh_replay(scratch)
    entries = [owner for owner, key in places_in(manifest) if key == "crc32"]
    entry = entries[which % len(entries)]
    content = edited((folder / entry["file"]).read_bytes(), edits)
    (folder / entry["file"]).write_bytes(content)
    entry.update(crc32=zlib.crc32(content), bytes=len(content))
    (folder / "replay.json").write_text(json.dumps(manifest))
    open_and_use(folder)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@given(which=some.integers(0, 999), value=VALUES)
def test_a_replays_manifest(scratch, which, value):
    folder, manifest = fresh_replay(scratch)
    places = list(places_in(manifest))
    owner, key = places[which % len(places)]
    owner[key] = value
    (folder / "replay.json").write_text(json.dumps(manifest))
    open_and_use(folder)


@pytest.mark.parametrize("kind", ["Box", "MultiBinary"])
def test_a_vast_space_is_refused_before_it_takes_memory(scratch, kind):
    folder, manifest = fresh_replay(scratch)
    vast = {"type": kind, "dtype": "int8", "low": 0, "high": 1, "shape": [2**29], "n": 2**29}
    manifest["layout"]["action_space"] = vast
    (folder / "replay.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match=r"is damaged: .*at most 268,435,456 values"):
        Replay.load(folder)


@given(game=some.sampled_from(sorted(CARTRIDGES)), seed=some.integers(0, 2**32))
def test_a_rom(scratch, game, seed):
    rom = scratch / "rom.bin"
    rom.write_bytes(np.random.default_rng(seed).bytes(CARTRIDGES[game]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ale_py.roms, "get_rom_path", lambda game: rom)
        envs = make_vec(f"ALE/{game}-v5", noop_max=0)
    envs.reset(seed=0)
    first, [snapshot] = envs.step([1])[0], envs.snapshot()
    expected = envs.step([0])[0]
    envs.restore([snapshot])
    assert first in envs.observation_space
    assert (envs.step([0])[0] == expected).all()


def test_a_rom_whose_menu_never_answers(scratch, monkeypatch):
    (scratch / "rom.bin").write_bytes(np.random.default_rng(1).bytes(2048))
    monkeypatch.setattr(ale_py.roms, "get_rom_path", lambda game: scratch / "rom.bin")
    with pytest.raises(RuntimeError, match="Check the ROM"):
        make_vec("ALE/Breakout-v5").reset(seed=0)
