"""`step`, `out=`, `send` and `recv`, and `copy=False` give one result under every wrapper."""

import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch._support.trees import map_leaves
from support import assert_same, random_actions
from wrapper_cases import OTHER_CASES, SINGLE_CASES, Case, in_modes

CASES = [*SINGLE_CASES, *OTHER_CASES, Case("NormalizeObservation", "Taxi-v4")]


def kept_and_spoilt(value):
    """A copy. The original is written over, as a caller is free to do."""
    if isinstance(value, dict):
        each = {key: kept_and_spoilt(part) for key, part in value.items()}
        return {key: part for key, part in each.items() if key not in ("t", "env_id", "_env_id")}
    if isinstance(value, tuple | list):
        return tuple(map(kept_and_spoilt, value))
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == object:
        return tuple(map(kept_and_spoilt, value))
    kept, value[...] = value.copy(), 1
    return kept


def by_buffers(envs, actions):
    return envs.step(actions, out=envs.allocate())


def by_sending(envs, actions):
    envs.send(actions)
    map_leaves(lambda leaf: leaf.fill(0), actions)
    return envs.recv()


def played(envs, step, keep):
    if step is by_sending:
        envs.async_reset(seed=0)
        results = [keep(envs.recv()[::4])]
    else:
        results = [keep(envs.reset(seed=0))]
    for number, actions in enumerate(random_actions(envs, 14)):
        results.append(keep(step(envs, actions)))
        mask = np.arange(3) == 1 if number == 5 else np.zeros(3, bool)
        if envs.autoreset_mode.value == "Disabled":
            mask |= results[-1][2] | results[-1][3]
        if mask.any():
            results.append(keep(envs.reset(options={"reset_mask": mask})))
    envs.close()
    return kept_and_spoilt(results)


@in_modes(CASES, 2, on_workers=["FilterObservation", "TimeLimit"])
def test_every_route_gives_one_result_whatever_the_caller_does_to_it(case, mode):
    def make(copy=True):
        return case.wrap(case.bare(3, autoreset_mode=mode, copy=copy))

    def by_stepping(envs, actions):
        return envs.step(actions)

    expected = played(make(), by_stepping, lambda result: result)
    for step in (by_stepping, by_buffers, by_sending):
        if step is not by_buffers or "Text" not in str(case.space):
            assert_same(played(make(copy=False), step, kept_and_spoilt), expected)


def test_buffers_have_the_rewards_type_and_may_be_wider():
    envs = wrappers.RecordEpisodeStatistics(make_vec("ALE/Pong-v5", 2))
    envs.reset(seed=0)
    assert envs.step([0, 0])[1].dtype == envs.allocate().rewards.dtype == np.int32
    envs.step([0, 0], out=envs.env.allocate())
    envs.step([0, 0], out=envs.allocate()._replace(rewards=np.zeros(2)))
    scaled = wrappers.TransformReward(envs, lambda rewards: rewards + 0.5)
    assert scaled.step([0, 0], out=scaled.allocate())[1].tolist() == [0.5, 0.5]


def test_buffers_do_not_round_observations_that_left_their_space():
    envs = wrappers.TransformObservation(make_vec("Taxi-v4", 2), lambda each: each / 7)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="single_observation_space"):
        envs.step([0, 0], out=envs.allocate())


def test_a_subclass_sees_a_step_into_buffers_once():
    class Counting(wrappers.ClipAction):
        steps = 0

        def step(self, actions, out=None):
            self.steps += 1
            return super().step(actions, out)

    envs = Counting(make_vec("Pendulum-v1"))
    envs.reset()
    envs.step([[0]], out=envs.allocate())
    assert envs.steps == 1


def test_a_time_limit_draws_human_renderings(monkeypatch):
    bare, frames = make_vec("CartPole-v1", render_mode="human"), []
    monkeypatch.setattr(bare, "render", lambda: frames.append(1))
    envs = wrappers.TimeLimit(bare, 5)
    envs.reset()
    envs.step([0])
    assert len(frames) == 2
