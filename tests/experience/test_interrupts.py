"""Ctrl-C, at whatever moment it comes, leaves nothing locked."""

import contextlib
import signal
import threading

import pytest
from envbatch.replay import RateLimiter
from envbatch.replay.streams import Prefetch, Source
from experience_support import filled

# The usual method has the alarm that these tests need.
pytestmark = pytest.mark.timeout(method="thread")


def assert_works_after_interrupts(work, then):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for microseconds in range(20, 1020):
            # Kept, as a prompt keeps it, and with it every frame that it passed through.
            with pytest.raises(KeyboardInterrupt) as kept:
                # It repeats, as Python drops an exception that is raised in a finaliser.
                signal.setitimer(signal.ITIMER_REAL, microseconds / 1e6, 1)
                while True:
                    work()
            signal.setitimer(signal.ITIMER_REAL, 0)
            results = []
            other = threading.Thread(target=lambda to=results: to.append(then()), daemon=True)
            other.start()
            other.join(20)
            assert results, kept.traceback[-1]
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.thorough
@pytest.mark.parametrize("call", ["len", "sample", "sample_sequences"])
def test_another_thread_can_use_the_replay(call):
    _, replay, _ = filled(limiter=RateLimiter(1e9, tolerance=1e18))
    work = {
        "len": lambda: len(replay),
        "sample": lambda: replay.sample(1),
        "sample_sequences": lambda: replay.sample_sequences(1, 2),
    }
    assert_works_after_interrupts(work[call], then=lambda: replay.sample(1))


def test_a_prefetching_stream_goes_on():
    with contextlib.closing(Prefetch(Source(int), size=1)) as stream:
        next(stream)
        assert_works_after_interrupts(stream.__next__, then=stream.__next__)
