"""The cost of each public call, for comparing two commits: `make bench`.

Save a run with `--benchmark-save=NAME` and compare with `--benchmark-compare`.
"""

import contextlib
import itertools

import pytest
from envbatch import make_vec
from envbatch._support import hardware
from envbatch._tools.bench.peers import OURS, PEERS, Case, UnavailableError

IDS = [
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "FrozenLake-v1",
    "Taxi-v4",
    "CliffWalking-v1",
    "Blackjack-v1",
]

pytestmark = pytest.mark.benchmark(max_time=0.3, warmup=True, warmup_iterations=100)


def endless_actions(space):
    space.seed(0)
    return itertools.cycle([space.sample() for _ in range(16)])


@pytest.fixture
def cartpoles():
    with make_vec("CartPole-v1", 4096) as envs:
        envs.reset(seed=0)
        yield envs


@pytest.mark.parametrize(
    "library", [OURS, PEERS["gymnasium-numpy"], PEERS["envpool"]], ids=lambda each: each.name
)
@pytest.mark.parametrize("num_envs", [8, 4096])
@pytest.mark.parametrize("env_id", IDS)
def test_step(benchmark, env_id, num_envs, library):
    benchmark.group = f"{env_id} x {num_envs}"
    space = make_vec(env_id, num_envs).action_space
    try:
        envs = library.make(Case(env_id, num_envs, hardware.usable_cpus()))
    except UnavailableError as reason:
        pytest.skip(f"{library.name}: {reason}")
    dtype = library.discrete_dtype if space.dtype.kind == "i" else space.dtype
    actions = itertools.cycle([space.sample().astype(dtype) for _ in range(16)])
    with contextlib.closing(envs):
        envs.reset()
        assert len(benchmark(lambda: envs.step(next(actions)))[1]) == num_envs


@pytest.mark.parametrize(
    "option", [{"exact": True}, {"copy": False}, {"autoreset_mode": "SameStep"}], ids=str
)
def test_step_with_an_option(benchmark, option):
    with make_vec("CartPole-v1", 4096, **option) as envs:
        actions = endless_actions(envs.action_space)
        envs.reset(seed=0)
        assert benchmark(lambda: envs.step(next(actions)))[1].any()


def test_step_into_buffers(benchmark, cartpoles):
    actions, buffers = endless_actions(cartpoles.action_space), cartpoles.allocate()
    benchmark(lambda: cartpoles.step(next(actions), out=buffers))
    assert buffers.rewards.any()


def test_send_and_recv(benchmark, cartpoles):
    actions = endless_actions(cartpoles.action_space)
    assert benchmark(lambda: cartpoles.send(next(actions)) or cartpoles.recv())[1].any()


def test_seeded_reset(benchmark, cartpoles):
    assert benchmark(cartpoles.reset, seed=1)[0].any()


def test_snapshot(benchmark, cartpoles):
    assert len(benchmark(cartpoles.snapshot)) == 4096


def test_restore(benchmark, cartpoles):
    snapshots = cartpoles.snapshot()
    cartpoles.reset(seed=1)
    benchmark(cartpoles.restore, snapshots)
    assert cartpoles.snapshot() == snapshots
