import collections
import contextlib
import gc
import os
import signal

import gymnasium
import hypothesis
import pytest
import support
from envbatch import register_native
from envbatch._families import FAMILIES
from envbatch._families.row_family import RowFamily
from envbatch._simulators.mujoco.library import collecting_warnings
from gymnasium.vector import AutoresetMode

pytest.register_assert_rewrite("contract_suite")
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a quick test of many cases the modes take turns, and the other pairs are thorough."""
    cases = collections.defaultdict(lambda: collections.defaultdict(list))
    for item in items:
        call = getattr(item, "callspec", None)
        is_quick = not any(map(item.get_closest_marker, ("thorough", "slow", "marathon")))
        if is_quick and call and isinstance(call.params.get("mode"), AutoresetMode):
            case = call.id.replace(call.params["mode"].value, "")
            cases[item.path, item.originalname][case].append(item)
    for test in cases.values():
        whole = [modes for modes in test.values() if len(modes) == len(AutoresetMode)]
        # With fewer cases than modes, some mode would have no turn.
        for place, modes in enumerate(whole if len(whole) >= len(AutoresetMode) else ()):
            for turn, item in enumerate(modes):
                if (turn - place) % len(modes):
                    item.add_marker(pytest.mark.thorough)


def pytest_collection_finish():
    # Otherwise every full collection walks through all of torch, Ray and the other frameworks.
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(params=list(AutoresetMode), ids=lambda mode: mode.value)
def mode(request):
    return request.param


@contextlib.contextmanager
def listed(env_id, kind, row):
    """Adding a family takes no more than this."""
    FAMILIES.append(RowFamily(row.kind, [row], [env_id]))
    gymnasium.register(env_id, kind)
    yield env_id
    del gymnasium.registry[env_id], FAMILIES[-1]


@pytest.fixture
def counter():
    """The id of the counting env, which both libraries can make while the test runs."""
    with listed("Counter-v0", support.Counter, support.COUNTER_ROW) as env_id:
        yield env_id


@pytest.fixture
def courier():
    with listed("Courier-v0", support.Courier, support.COURIER_ROW) as env_id:
        yield env_id


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    sources = {
        "PinPad-v0": (support.PINPAD, 1000),
        "Car-v0": (support.CAR, 200),
        "Signpost-v0": (support.SIGNPOST, None),
    }
    for name, (source, limit) in sources.items():
        register_native(name, support.build_plugin(source, folder), max_episode_steps=limit)
    yield
    for name in (*sources, "Edited-v0"):
        gymnasium.registry.pop(name, None)


@pytest.fixture(autouse=True)
def quiet_mujoco():
    """Gymnasium's envs would leave MuJoCo's log in the working directory."""
    with collecting_warnings():
        yield


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
