"""TorchRL's EnvBase: infos, and the masks "_step" and "_reset"."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import ProcessVectorEnv, make_vec, wrappers
from envbatch.adapters import to_torchrl
from info_cases import Reporter
from maze import Maze
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper, SerialEnv
from torchrl.envs.utils import check_env_specs, step_mdp

LENGTHS = (2, 5, 3)


def on_workers(makers, **arguments):
    return ProcessVectorEnv(makers, context="fork", num_workers=1, **arguments)


def mazes(**arguments):
    return on_workers([functools.partial(Maze, length) for length in LENGTHS], **arguments)


def serial_mazes():
    def make(length):
        return GymWrapper(Maze(length), categorical_action_encoding=True)

    return SerialEnv(3, [functools.partial(make, length) for length in LENGTHS])


def walk(td):
    return td.set("action", torch.zeros(td.shape, dtype=torch.long))


def assert_same_transitions(ours, theirs):
    for key in ("observation", "reward", "done", "terminated", "truncated"):
        assert ours["next", key].tolist() == theirs["next", key].tolist(), key


def test_a_rollout_until_all_are_done_equals_torchrls_own(mode):
    envs = to_torchrl(mazes(autoreset_mode=mode, batch_size=2, copy=False))
    ours, theirs = (
        each.rollout(9, walk, break_when_any_done=False, break_when_all_done=True)
        for each in (envs, serial_mazes())
    )
    assert ours.shape == (3, 5)
    assert_same_transitions(ours, theirs)
    assert ours["next", "place"].tolist() == ours["next", "observation"].tolist()


def test_envs_stand_still_or_reset_by_their_masks(mode):
    pair = to_torchrl(mazes(autoreset_mode=mode)), serial_mazes()
    datas, random = [each.reset() for each in pair], np.random.default_rng(0)
    for _ in range(30):
        # Envs that have ended wait for a while, as the others step.
        moves = torch.tensor(random.random(3) < 0.7) & ~datas[1]["done"][:, 0]
        stepped = [
            env.step(walk(data).set("_step", moves)) for env, data in zip(pair, datas, strict=True)
        ]
        assert_same_transitions(*stepped)
        datas = [step_mdp(each).exclude("_step") for each in stepped]
        if (resets := torch.tensor(random.random((3, 1)) < 0.3)).any():
            datas = [
                env.reset(data.set("_reset", resets)) for env, data in zip(pair, datas, strict=True)
            ]
            assert datas[0]["observation"].tolist() == datas[1]["observation"].tolist()


def test_the_action_of_an_env_that_stands_still_is_not_looked_at():
    envs = to_torchrl(wrappers.RecordEpisodeStatistics(make_vec("Pendulum-v1", 2)))
    data = envs.reset().set("action", torch.tensor([[1.0], [np.nan]]))
    envs.step(data.set("_step", torch.tensor([True, False])))
    assert envs.envs.episode_lengths.tolist() == [1, 0]


def test_other_vector_envs_cannot_step_some_alone():
    envs = to_torchrl(gymnasium.make_vec("CartPole-v1", 2, "sync"))
    with pytest.raises(TypeError, match="SyncVectorEnv is not one of them"):
        envs.step(walk(envs.reset()).set("_step", torch.tensor([True, False])))


def test_a_partial_reset_takes_a_seed_and_options():
    envs = to_torchrl(mazes())
    data = envs.reset().set("_reset", torch.tensor([[False], [True], [False]]))
    data = envs.reset(data, seed=6, options={"start": 4})
    assert data["observation"].tolist() == [0, 4, 0]
    assert data["luck"][1] == Maze().reset(seed=7)[1]["luck"]


@pytest.mark.parametrize("env_id", ["Hopper-v5", "Taxi-v4"])
def test_infos_are_entries_with_the_references_values(env_id, mode):
    envs = to_torchrl(make_vec(env_id, 2, autoreset_mode=mode, max_episode_steps=4))
    check_env_specs(envs)
    envs.set_seed(3)
    rollout = envs.rollout(9, break_when_any_done=False)
    env = gymnasium.make(env_id, max_episode_steps=4)
    _, info = env.reset(seed=4)
    for step in rollout[1].unbind(0):
        *_, truncated, following = env.step(step["action"].numpy()[()])
        for data, expected in ((step, info), (step["next"], following)):
            for key, value in expected.items():
                np.testing.assert_allclose(data[key], value, 1e-6, 1e-9)
        info = env.reset()[1] if truncated else following


def test_a_plain_module_is_given_the_observation_alone():
    envs = to_torchrl(make_vec("Hopper-v5", 2))
    rollout = envs.rollout(2, lambda observation: observation[:, :3].float())
    assert torch.equal(rollout["action"], rollout["observation"][..., :3].float())


def test_infos_of_every_kind_are_collected():
    step = {"reward": 2, "_reset": True, 0: {"x": np.arange(2)}, "text": "hello", "mixed": 0.5}
    envs = on_workers([functools.partial(Reporter, [{"mixed": 1}, step])] * 2)
    envs = to_torchrl(wrappers.RecordEpisodeStatistics(envs))
    check_env_specs(envs)
    envs.envs.set_attr("script", [[step]] * 2)

    def end(td):
        return td.set("action", torch.ones(2, dtype=torch.long))

    [batch] = Collector(envs, end, frames_per_batch=4, total_frames=4)
    last = batch["next"][1, 1]
    assert (last["reward"], last["info_reward"], last["info__reset"]) == (1, 2, True)
    assert (last["0", "x"].tolist(), last["text"], last["mixed"]) == ([0, 1], "hello", 0.5)
    assert last["episode", "l"] == 1


def test_text_outlasts_a_rollout_in_which_some_envs_stand_still():
    envs = to_torchrl(on_workers([functools.partial(Reporter, [{"text": "a"}])] * 2))
    rollout = envs.rollout(
        3,
        lambda td: td.set("action", torch.tensor([1, 0])),
        break_when_any_done=False,
        break_when_all_done=True,
    )
    assert rollout[1]["next", "text"] == ["a"] * 3


def test_what_the_specs_cannot_hold_is_named_and_an_example_makes_room():
    script = [{"x": 1}, {"x": 1}, {"x": 1}, {"x": 2.5, "late": 7}]
    envs = to_torchrl(on_workers([functools.partial(Reporter, script)]))
    with pytest.warns(UserWarning, match="example_info") as caught:
        envs.step(walk(envs.reset()))
    assert sorted(str(each.message)[:9] for each in caught) == ["info['lat", "info['x']"]

    bare = on_workers([functools.partial(Reporter, script[2:])])
    envs = to_torchrl(bare, example_info={"x": 0.0, "late": 0})
    assert bare.get_attr("calls") == (0,)
    last = envs.step(walk(envs.reset()))["next"]
    assert (last["x"], last["late"]) == (2.5, 7)
    assert list(to_torchrl(bare, example_info={}).observation_spec.keys()) == ["observation"]


def test_an_env_may_refuse_the_trials_action():
    class Picky(Maze):
        def step(self, action):
            if action:
                raise ValueError("That move is not allowed.")
            return super().step(action)

    envs = to_torchrl(on_workers([Picky] * 8))
    with pytest.warns(UserWarning, match="example_info"):
        assert "luck" in envs.rollout(2, walk)


def test_the_trial_step_leaves_native_envs_and_wrappers_as_they_were():
    envs = wrappers.NormalizeObservation(make_vec("Hopper-v5", 2))
    envs.reset(seed=0)
    before = envs.snapshot(), envs.obs_rms.count
    to_torchrl(envs)
    assert (envs.snapshot(), envs.obs_rms.count) == before
