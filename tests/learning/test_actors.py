"""A device's actor must fill a rollout just as the CPU's does."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch._vector.space_tree import SpaceTree
from envbatch.learn._devices import GraphedFunction
from envbatch.learn._training.actors import DeviceActor
from envbatch.learn._training.progress import Stopwatch
from envbatch.learn._training.rollout import Rollout
from learning_support import small
from support import DEVICES, assert_same

LENGTH = 6


def graphed_on(device):
    if device == "cpu":
        return lambda function: function
    return functools.partial(GraphedFunction, device=torch.device(device))


def act(observations, noise):
    """Depends on both, so that a stale observation or another step's noise shows."""
    actions = (observations[0] + noise[:, 0].long()) % 6
    return actions, 5 - actions


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.uint16, torch.float32, torch.int64], ids=str
)
@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 8)], ids=str)
def test_every_observation_and_action_is_kept_in_its_place(shape, dtype, device):
    whole = torch.zeros(LENGTH + 1, 3, *shape, dtype=dtype, device=device)
    written = torch.zeros(2, *shape, dtype=dtype, pin_memory=device == "cuda")
    actor = DeviceActor(
        lambda _, noise: (noise, -noise), [whole[:, 1:]], [written], graphed_on(device)
    )
    for _ in range(2):
        shown = torch.randint(2 if dtype is torch.bool else 99, (LENGTH + 1, 2, *shape)).to(dtype)
        noise, given = torch.rand(LENGTH, 2), []
        actor.start(noise.to(device))
        for observations in shown[:-1]:
            written.copy_(observations)
            actor.choose()
            given.append(actor.chosen())
        written.copy_(shown[-1])
        assert_same(actor.finish().cpu().numpy(), noise.numpy())
        assert_same(np.array(given), -noise.numpy())
        assert_same(whole.cpu().numpy()[:, 1:], shown.numpy())
        assert not whole.cpu().numpy()[:, 0].any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sizes", [(5,), (1, 4)])
@pytest.mark.parametrize("make", [make_vec, gymnasium.make_vec], ids=["ours", "theirs"])
def test_a_devices_rollout_equals_the_hosts(make, sizes, mode, device, monkeypatch):
    def rollouts(device):
        options = {"vector_kwargs": {"autoreset_mode": mode}, "max_episode_steps": 4}
        groups = [make("Taxi-v4", size, **options) for size in sizes]
        tree = SpaceTree(groups[0].single_observation_space)
        rollout = Rollout(groups, tree, LENGTH, act, torch.device(device), graphed_on(device))
        rollout.reset(0)
        for noise in torch.arange(3.0 * LENGTH * 5).mul(1.7).view(3, LENGTH, 5, 1):
            rollout.collect(noise.to(device), Stopwatch())
            kept = [*rollout.observations, rollout.actions, rollout.rewards, rollout.is_real]
            if rollout.final_places is not None:
                kept += [rollout.final_places, *rollout.finals]
            yield [each.cpu().numpy().copy() for each in kept]

    expected = list(rollouts("cpu"))
    monkeypatch.setattr("envbatch.learn._training.rollout.is_host", lambda device: False)
    assert_same(list(rollouts(device)), expected)


@pytest.mark.gpu
def test_a_step_of_acting_is_one_launch():
    class Calls(torch.overrides.TorchFunctionMode):
        names: list[str] = []  # noqa: RUF012

        def __torch_function__(self, function, types, arguments=(), keywords=None):
            self.names.append(function.__name__)
            return function(*arguments, **keywords or {})

    envs, between_steps = make_vec("Pendulum-v1", 4), []
    step = envs.step

    def watched(actions, out):
        between_steps.append(Calls.names.copy())
        Calls.names.clear()
        return step(actions, out=out)

    envs.step = watched
    with Calls():
        small("PPO", device="cuda", cuda_graphs=True).fit_online(envs, 64)
    assert between_steps[-7:] == [["numpy"]] * 7


@pytest.mark.parametrize("device", DEVICES)
def test_an_env_may_keep_its_actions(device):
    class Keeper(gymnasium.vector.VectorWrapper):
        def step(self, actions):
            kept.append((actions, actions.copy()))
            return super().step(actions)

    kept = []
    envs = Keeper(gymnasium.make_vec("CartPole-v1", 8, "sync"))
    small("PPO", device=device, cuda_graphs=True).fit_online(envs, 128)
    assert_same(*map(np.array, zip(*kept, strict=True)))
