import itertools
import json
import threading
import time

import numpy as np
import pytest
import torch
from envbatch.replay import Clock, LimiterClosedError, RateLimiter, _limiter
from envbatch.replay.streams import Consecutive, Map, Mix, Prefetch, Source, Zip
from experience_support import filled, policy
from support import run_python


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(_limiter, "_GRACE_SECONDS", 0.2)


@pytest.mark.parametrize(("ratio", "tolerance", "batch"), [(4, 30, 8), (0.5, 0, 16), (40, 1, 5)])
def test_the_limiter_holds_the_ratio_and_never_blocks_both_sides(ratio, tolerance, batch):
    limiter = RateLimiter(ratio, tolerance, min_size=20)
    _, replay, driver = filled(steps=0, limiter=limiter)
    gaps = []

    def learn():
        with pytest.raises(LimiterClosedError, match="closed"):
            while True:
                replay.sample(batch)
                stats = replay.stats()
                gaps.append((stats["added"] - 19) * ratio - stats["sampled"])

    learner = threading.Thread(target=learn)
    learner.start()
    with limiter:
        driver.run(policy, steps=400)
    learner.join(20)
    assert not learner.is_alive()
    assert -batch < min(gaps) and max(gaps) <= tolerance + 3 * ratio
    assert abs(len(gaps) * batch - (driver.steps - 19) * ratio) < batch


def test_a_wait_that_nobody_will_end_is_an_error():
    _, replay, driver = filled(steps=0, limiter=RateLimiter(1, tolerance=10))
    adder = threading.Thread(target=driver.run, args=(policy, 3))
    adder.start()
    adder.join()
    replay.sample(5)
    with pytest.raises(LimiterClosedError, match="no other thread will add"):
        replay.sample(5)
    with pytest.raises(LimiterClosedError, match="no other thread will sample"):
        driver.run(policy, steps=100)
    replay.limiter.timeout = 0.01
    with pytest.raises(TimeoutError, match="add waited"):
        driver.run(policy, steps=100)


def test_a_program_exits_while_its_threads_wait_for_the_limiter():
    program = """
        import concurrent.futures, threading, envbatch
        from envbatch.replay import *
        envbatch.replay._limiter._GRACE_SECONDS = 0.1
        envs = envbatch.make_vec("CartPole-v1", 2)
        replay, driver = Replay(envs, limiter=RateLimiter(1)), envbatch.Driver(envs)
        driver.on_step(replay.add)
        driver.run(lambda _: [0, 1], steps=20)
        def learn():
            try:
                while True:
                    replay.sample(4)
            except LimiterClosedError:
                print("ended", flush=True)
        stream = streams.Prefetch(streams.Source(lambda _: replay.sample(4)), size=50)
        next(stream)
        threading.Thread(target=learn).start()
        pool = concurrent.futures.ThreadPoolExecutor()
        pool.submit(learn)
    """
    assert run_python(program).count("ended") == 2


def pipeline(replay):
    long = Source(lambda position: replay.sample_sequences(2, 7, seed=position))
    chunks = Map(Consecutive(long, 2, prefix=1), lambda item: (item[0], item[1].index.tolist()))
    mixed = Mix(
        [Source(lambda position: position), Source(lambda position: -position)], [1, 2], seed=3
    )
    return Prefetch(Zip([chunks, Prefetch(mixed, 3)]), 4)


@pytest.mark.parametrize("taken", [0, 1, 3, 8])
def test_a_stream_goes_on_from_its_saved_position(taken):
    _, replay, _ = filled()
    with pipeline(replay) as first, pipeline(replay) as second:
        list(itertools.islice(first, taken))
        state = json.dumps(first.state())
        expected = list(itertools.islice(first, 10))
        for stream in (second, first):
            stream.restore(json.loads(state))
            assert list(itertools.islice(stream, 10)) == expected
    assert not [each for each in threading.enumerate() if each.name == "envbatch-prefetch"]


def test_consecutive_chunks_overlap_by_their_prefix():
    whole = filled()[1].sample_sequences(2, 7)
    chunks = list(Consecutive(Source(lambda _: whole, count=2), 3, prefix=1))
    assert [number for number, _ in chunks] == [0, 1, 0, 1]
    assert np.array_equal(chunks[1][1].extras["echo"], whole.extras["echo"][:, 3:])
    assert np.array_equal(chunks[0][1].observation, whole.observation[:, :4])
    with pytest.raises(ValueError, match="7 steps"):
        next(Consecutive(Source(lambda _: whole), 3))


def test_mix_follows_its_weights():
    mixed = Mix([Source(lambda _: 0), Source(lambda _: 1), Source(lambda _: 1 / 0)], [1, 3, 0])
    assert abs(np.mean(list(itertools.islice(mixed, 4000))) - 0.75) < 0.03


@pytest.mark.parametrize("device", ["CPU", "meta", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_prefetch_moves_batches_to_a_device(device):
    _, replay, _ = filled()
    batches = list(
        Prefetch(Source(lambda seed: replay.sample(64, seed=seed), count=20), device=device)
    )
    assert {batch.extras["echo"].device.type for batch in batches} == {device.lower()}
    for seed, batch in enumerate(batches if device != "meta" else ()):
        assert torch.equal(
            batch.observation.cpu(), torch.from_numpy(replay.sample(64, seed=seed).observation)
        )


def test_prefetch_works_ahead_and_passes_errors_on_in_order():
    made = []
    stream = Prefetch(Source(lambda position: made.append(position) or 6 // (3 - position)), 2)
    assert next(stream) == 2
    deadline = time.monotonic() + 10
    while len(made) < 3 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert made == [0, 1, 2] and [next(stream), next(stream)] == [3, 6]
    with pytest.raises(ZeroDivisionError):
        next(stream)
    stream.close()
    with pytest.raises(RuntimeError, match="closed"):
        next(stream)


def test_a_clock_keeps_its_schedule(monkeypatch):
    clock = Clock(steps=10)
    assert [step for step in range(0, 45, 4) if clock(step)] == [12, 20, 32, 40]
    clock = Clock(steps=10, start=25)
    assert [step for step in range(26, 41) if clock(step)] == [30, 40]
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    clock = Clock(seconds=5)
    assert [now[0] for now[0] in range(0, 20, 3) if clock()] == [6, 12, 18]
