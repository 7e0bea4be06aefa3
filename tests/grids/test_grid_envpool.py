"""MiniGrid under `envbatch.envpool`, beside the real EnvPool, which `make bench` installs."""

import envbatch.envpool as ours
import numpy as np
import pytest
from envbatch._families.minigrid.envpool import TASKS
from support import assert_same, run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")
QUICK = ("Fetch-8x8", "PutNear-6x6", "Obstacles-Random-5x5", "SimpleCrossingS9N1", "Maze-1Dl-")


def pair(task_id, env_type="gymnasium", **options):
    libraries = ours, pytest.importorskip("envpool")
    return [each.make(task_id, env_type, num_threads=1, **options) for each in libraries]


def layout(entries):
    return {key: (each.dtype, each.shape) for key, each in entries.items() if key != "players"}


@pytest.mark.parametrize(
    "task_id",
    [
        pytest.param(name, marks=[] if any(each in name for each in QUICK) else [pytest.mark.slow])
        for name in TASKS
    ],
)
def test_defaults_layout_and_mission_ids(task_id):
    pools = pair(task_id, num_envs=60)
    assert {**pools[0].config, "base_path": ""} == {**pools[1].config, "base_path": ""}
    for name in ("observation_space", "action_space"):
        assert getattr(pools[0].spec, name) == getattr(pools[1].spec, name)
    assert pools[0].spec.observation_spec() == pools[1].spec.observation_spec()

    results = [each.reset() for each in pools]
    assert [*map(layout, results[0])] == [*map(layout, results[1])]
    first, second = (
        dict(zip(map(bytes, seen["mission"]), info["mission_id"], strict=True))
        for seen, info in results
    )
    shared = first.keys() & second.keys()
    assert shared and all(first[text] == second[text] for text in shared)


def test_a_level_without_chance_is_equal():
    options = {"size": 4, "agent_view_size": 5, "agent_start_pos": [2, 1], "max_episode_steps": 12}
    pools, rewards = pair("MiniGrid-Empty-8x8-v0", num_envs=4, **options), 0
    assert_same(*(each.reset() for each in pools))
    for actions in np.random.default_rng(0).integers(3, size=(80, 4)):
        first, second = (each.step(actions) for each in pools)
        assert_same((first[0], *first[2:]), (second[0], *second[2:]))
        np.testing.assert_allclose(first[1], second[1], atol=1e-6)
        rewards += first[1].sum()
    assert rewards > 1


def test_first_ready_envs_have_their_own_positions():
    envs = ours.make_gymnasium("MiniGrid-Empty-8x8-v0", num_envs=5, batch_size=2)
    envs.async_reset()
    for _ in range(12):
        info = envs.recv()[4]
        assert info["agent_pos"].tolist() == [[min(1 + n, 6), 1] for n in info["elapsed_step"]]
        envs.send(np.full(2, 2), info["env_id"])


def test_the_package_is_imported_only_for_its_ids():
    program = """
        import sys, gymnasium, envbatch.envpool
        envbatch.envpool.list_all_envs()
        print("minigrid" in sys.modules)
        print(gymnasium.make_vec("envbatch/MiniGrid-Empty-5x5-v0", 2).backend)
    """
    printed = run_python(program).split()
    assert (printed[0], printed[-1]) == ("False", "native")
