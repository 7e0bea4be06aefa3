import os
import signal

import gymnasium
import hypothesis
import pytest
from envbatch._families import FAMILIES
from envbatch._families.mujoco.library import collecting_warnings
from gymnasium.vector import AutoresetMode
from support import COUNTER_FAMILY, Counter

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", 40)),
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")
# On a busy machine, torch's threads spend far longer waiting for each other than computing.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A job that a shell puts in the background ignores Ctrl-C, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(params=list(AutoresetMode), ids=lambda mode: mode.value)
def mode(request):
    return request.param


@pytest.fixture
def counter(monkeypatch):
    """The id of the counting env, which both libraries can make while the test runs."""
    spec = gymnasium.envs.registration.EnvSpec("Counter-v0", Counter)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    monkeypatch.setitem(FAMILIES, COUNTER_FAMILY.entry_point, COUNTER_FAMILY)
    return spec.id


@pytest.fixture(autouse=True)
def quiet_mujoco():
    """Gymnasium's envs would leave MuJoCo's log in the working directory."""
    with collecting_warnings():
        yield


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
