import errno
import json
import os
import shutil
import signal
import subprocess
import zlib

import numpy as np
import pytest
from envbatch.replay import Dataset, Mixture, RateLimiter, Replay, _folder
from experience_support import assert_same_batches, assert_transitions_are_right, filled, policy
from hypothesis import given
from hypothesis import strategies as some
from support import STORED, python_command


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(_folder, "_CHUNK_BYTES", 2000)


def mixture():
    return Mixture({"prioritized": 2, "fifo": 1, "recency": 1, "uniform": 1})


def use(replay):
    batch = replay.sample(16, n_step=2)
    replay.update_priorities(batch.index, batch.reward)
    return batch, replay.sample_sequences(4, 3, online=True)


def files(folder):
    return {path.name: path.stat().st_ino for path in folder.glob("*.npy")}


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("steps", [30, 430])
def test_a_loaded_replay_goes_on_exactly(tmp_path, steps, frames):
    limiter = RateLimiter(100, 1e9)
    _, replay, driver = filled(steps, 200, frame_stack=frames, selector=mixture(), limiter=limiter)
    for _ in range(3):
        driver.run(policy, steps=20)
        batch, _ = use(replay)
        replay.update(batch.index, echo=batch.extras["echo"] + 1)
        replay.save(tmp_path)
    loaded = Replay.load(tmp_path)
    driver.on_step(loaded.add)
    for _ in range(12):
        assert (loaded.stats(), loaded.limiter._owed()) == (replay.stats(), limiter._owed())
        for one, other in zip(use(replay), use(loaded), strict=True):
            assert_same_batches(one, other)
        driver.run(policy, steps=20)


def test_an_empty_replay_is_saved_and_filled_later(tmp_path):
    envs, replay, driver = filled(steps=0)
    replay.save(tmp_path)
    assert len(Dataset(tmp_path)) == 0
    driver.on_step((loaded := Replay.load(tmp_path)).add)
    driver.run(policy, steps=100)
    loaded.save(tmp_path)
    assert_transitions_are_right(envs, Dataset(tmp_path).sample(50), 1, 0.99)


def test_only_what_changed_is_written_and_what_is_gone_is_deleted(tmp_path):
    _, replay, driver = filled(400, 300)
    replay.save(tmp_path / "a")
    before = files(tmp_path / "a")
    replay.update(replay.sample(1).index, echo=[[1, 2, 3]])
    replay.save(tmp_path / "a")
    [rewritten] = files(tmp_path / "a").keys() - before.keys()
    assert rewritten.startswith("extras") and len(before) > 16
    driver.run(policy, steps=40)
    replay.save(tmp_path / "b")
    assert 2 <= len(files(tmp_path / "b").items() - files(tmp_path / "a").items()) <= 6
    shutil.rmtree(tmp_path / "a")
    (tmp_path / "b" / "notes.txt").write_text("mine")
    driver.run(policy, steps=600)
    replay.save(tmp_path / "b")
    assert len(files(tmp_path / "b")) <= len(before) + 2 and (tmp_path / "b" / "notes.txt").exists()
    assert_same_batches(Replay.load(tmp_path / "b").sample(99), replay.sample(99))


def test_another_replay_is_not_overwritten_silently(tmp_path):
    filled(100)[1].save(tmp_path)
    _, other, _ = filled(10)
    with pytest.raises(FileExistsError, match="another replay"):
        other.save(tmp_path)
    other.save(tmp_path, overwrite=True)
    assert len(Replay.load(tmp_path)) == len(other)


def test_a_disk_that_fills_at_any_point_leaves_a_whole_save(tmp_path, monkeypatch):
    _, replay, driver = filled(100, 100)
    replay.save(tmp_path)
    old, names, fsync = replay.stats(), sorted(os.listdir(tmp_path)), os.fsync
    driver.run(policy, steps=50)
    for allowed in range(100):
        calls = iter(range(allowed))

        def filling(descriptor, calls=calls):
            if next(calls, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", filling)
        with pytest.raises(OSError, match="No space"):
            replay.save(tmp_path)
        if Replay.load(tmp_path).stats() != old:
            break
        assert sorted(os.listdir(tmp_path)) == names
    assert allowed > 5 and Replay.load(tmp_path).stats() == replay.stats()


@pytest.mark.parametrize("writes", [1, 4, 9])
def test_a_kill_during_a_save_leaves_the_one_before(tmp_path, writes):
    program = f"""
        import itertools, os, envbatch
        envbatch.replay._folder._CHUNK_BYTES = 2000
        envs = envbatch.make_vec("CartPole-v1", 2)
        replay, driver = envbatch.replay.Replay(envs, 400), envbatch.Driver(envs, 0)
        driver.on_step(replay.add)
        driver.run(lambda _: [0, 1], steps=100)
        replay.save({str(tmp_path)!r})
        driver.run(lambda _: [0, 1], steps=1000)
        count = itertools.count(1)
        os.fsync = lambda _: next(count) == {writes} and os.kill(os.getpid(), 9)
        replay.save({str(tmp_path)!r})
    """
    assert subprocess.run(python_command(program)).returncode == -signal.SIGKILL
    replay, left = Replay.load(tmp_path), len(files(tmp_path))
    assert 100 <= len(replay) <= 101
    replay.save(tmp_path)
    assert len(files(tmp_path)) < left


@pytest.mark.parametrize("opener", [Replay.load, Dataset])
@pytest.mark.parametrize("pattern", ["steps-*", "extras-*", "replay.json"])
@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
def test_a_damaged_file_is_named(tmp_path, opener, pattern, damage):
    filled()[1].save(tmp_path)
    path = max(tmp_path.glob(pattern))
    content = path.read_bytes()
    path.write_bytes(content[:-9] if damage == "cut" else content[:-1] + bytes([content[-1] ^ 1]))
    if damage == "delete":
        path.unlink()
    with pytest.raises((ValueError, FileNotFoundError), match=path.name):
        opener(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "newer envbatch"),
        ({"end": 10**15}, "damaged"),
        ({"begin": -1}, "damaged"),
        ({"chunk_rows": 7}, "damaged"),
        ({"extra_formats": {"echo": ["object", [3]]}}, "damaged"),
        ({"extra_formats": {"echo": ["float32", [3]]}}, "damaged"),
        ({"state": {"file": "../x.npz", "first": 0, "rows": 0, "bytes": 1, "crc32": 0}}, "damaged"),
    ],
)
def test_a_wrong_manifest_is_refused(tmp_path, change, message):
    filled()[1].save(tmp_path)
    path = tmp_path / "replay.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change), "utf-8-sig")
    with pytest.raises(ValueError, match=message):
        Replay.load(tmp_path)


@given(
    some.sampled_from([1, 3]),
    some.lists(some.tuples(some.integers(0, 20), some.integers(0, 255)), min_size=1, max_size=4),
    some.booleans(),
)
def test_any_links_and_marks_are_refused_or_safe(tmp_path_factory, frames, changes, in_links):
    folder = tmp_path_factory.mktemp("forged")
    _, replay, driver = filled(40, 60, frame_stack=frames)
    replay.save(folder)
    manifest = json.loads((folder / "replay.json").read_text())
    chunk = manifest["steps"][0]
    record = np.load(path := folder / chunk["file"])
    for row, value in changes:
        record["links" if in_links else "marks"][row] = value % 9 if in_links else value
    np.save(path, record)
    chunk["crc32"] = zlib.crc32(path.read_bytes())
    (folder / "replay.json").write_text(json.dumps(manifest))
    try:
        loaded = Replay.load(folder)
    except ValueError as error:
        assert "contradict" in str(error)
        return
    driver.on_step(loaded.add)
    for _ in range(3):
        loaded.sample(50, n_step=3, returns=True), loaded.sample_sequences(9, 3, online=True)
        assert sum(map(len, loaded.episodes())) <= 60
        driver.run(policy, steps=30)


def test_replay_version_1():
    """The folder is what `filled` gives with these arguments, after one `use`."""
    envs, replay, _ = filled(150, 100, frame_stack=2, selector=mixture())
    stored, dataset = Replay.load(STORED / "replay-1"), Dataset(STORED / "replay-1")
    assert len(stored) == len(dataset) == len(replay)
    for each in (stored, dataset):
        assert_transitions_are_right(envs, each.sample(200, 3, returns=True), 3, 0.99, depth=2)
    assert len(set(stored.sample(200).weight)) > 3
