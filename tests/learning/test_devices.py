"""The CUDA path. The meta device stands in: its tensors cannot be read, nor mix with a CPU's."""

import collections
import contextlib
import itertools
from unittest import mock

import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch.learn import PPO, Run
from envbatch.learn._algorithms import offline, ppo
from learning_support import (
    LONG_DEVICES,
    OFFLINE,
    ONLINE,
    SCALERS,
    Target,
    several,
    small,
    small_dreamer,
    train_briefly,
    weights_of,
)
from support import Corners

IMAGES = {"conv_channels": [4, 4, 4]}


class Reads(torch.overrides.TorchFunctionMode):
    """Lets the host read whole tensors, as zeros, and counts that. Other waits still raise."""

    def __init__(self):
        super().__init__()
        self.counts, self.uploads = collections.Counter(), set()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name = function.__name__
        if name == "to" and arguments[1] == torch.device("meta"):
            self.uploads.add((arguments[0].dtype, arguments[0].shape[-2:]))
        if name == "_fused_adam_":  # which the meta device lacks
            assert all(each.is_meta for each in [*itertools.chain(*arguments), keywords["lr"]])
            return None
        is_read = name in ("cpu", "tolist") or (name == "to" and arguments[1] == "cpu")
        if is_read and arguments[0].is_meta:
            self.counts["losses" if name == "tolist" else "actions"] += 1
            arguments = (torch.zeros_like(arguments[0], device="cpu"), *arguments[1:])
        return function(*arguments, **keywords or {})


@pytest.fixture
def on_meta(monkeypatch):
    stand_in = mock.Mock(wraps=torch, Generator=lambda _: torch.Generator())
    monkeypatch.setattr("envbatch.learn._agent.find_device", lambda _: torch.device("meta"))
    monkeypatch.setattr("envbatch.learn._training.training.torch", stand_in)
    with Reads() as reads:
        yield reads


@pytest.mark.parametrize("algorithm", ONLINE + OFFLINE)
def test_the_host_waits_only_for_actions_and_once_an_iteration(algorithm, on_meta):
    seen = []
    agent = small(algorithm, **SCALERS)
    train_briefly(agent, 64 if algorithm in ONLINE else 6, "SameStep", on_update=seen.append)
    assert agent.updates > 1
    assert on_meta.counts["losses"] == sum(bool(each.metrics) for each in seen)
    assert on_meta.counts["actions"] == (16 if algorithm in ONLINE else 0)


def test_a_memory_and_masks_add_no_wait(on_meta):
    envs = make_vec("Taxi-v4", 4, autoreset_mode="SameStep", max_episode_steps=5)
    small("PPO", memory="lstm", masked=True, epochs=1, minibatches=1).fit_online(envs, 32)
    assert on_meta.counts == {"losses": 1, "actions": 8}


@pytest.mark.thorough
def test_dreamer_waits_for_actions_and_for_the_states_that_it_stores(on_meta):
    agent = small_dreamer(conv_channels=[2]).fit_online(several(Corners, 2), 24)
    assert agent.updates == 1
    assert on_meta.counts == {"losses": 1, "actions": 2 * 12 + 1}
    assert {dtype for dtype, sides in on_meta.uploads if sides == (36, 36)} == {torch.uint8}


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_pixels_go_to_the_device_as_bytes(algorithm, on_meta):
    small(algorithm, **IMAGES).fit_online(several(Corners), 48)
    assert {dtype for dtype, sides in on_meta.uploads if sides == (36, 36)} == {torch.uint8}


def test_the_stand_in_catches_a_wait_and_a_misplaced_tensor(on_meta, monkeypatch):
    monkeypatch.setattr(PPO, "_update", lambda agent, batch: batch.returns.sum().item())
    with pytest.raises(RuntimeError, match=r"[Mm]eta"):
        small("PPO").fit_online(several(Target), 1)
    monkeypatch.setattr(PPO, "_update", lambda agent, batch: batch.returns + torch.ones(16))
    with pytest.raises(RuntimeError, match="device"):
        small("PPO").fit_online(several(Target), 1)


@pytest.mark.parametrize("device", LONG_DEVICES)
def test_bf16_learns(device):
    agent = small("PPO", device=device, bf16=True, hidden_sizes=[16], **IMAGES)
    agent.fit_online(several(Corners), 2500)
    assert agent.predict([Corners().picture(each) for each in range(4)]).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("device", LONG_DEVICES)
@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_compiling_changes_only_rounding(algorithm, device):
    plain, compiled = (
        weights_of(train_briefly(small(algorithm, device=device, compile=on, cuda_graphs=on), 64))
        for on in (False, True)
    )
    np.testing.assert_allclose(compiled, plain, atol=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("algorithm", ONLINE + OFFLINE)
def test_cuda_sees_no_wait_inside_an_update(algorithm, monkeypatch):
    @contextlib.contextmanager
    def waiting_is_an_error():
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    for owner, name in [
        (ppo._PPOTraining, "learn"),
        (PPO, "_samples_of"),
        (offline.BatchTraining, "update"),
    ]:
        monkeypatch.setattr(owner, name, waiting_is_an_error()(getattr(owner, name)))
    assert train_briefly(small(algorithm, device="cuda", **SCALERS), 64, "SameStep").updates


@pytest.mark.gpu
def test_envs_write_straight_into_pinned_memory():
    envs, is_pinned = make_vec("CartPole-v1", 4), []
    step = envs.step

    def watched(actions, out):
        is_pinned.append(torch.from_numpy(out.observations).is_pinned())
        return step(actions, out=out)

    envs.step = watched
    assert small("PPO", device="auto").fit_online(envs, 32).device.type == "cuda"
    assert is_pinned == [True] * 8


@pytest.mark.gpu
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda"), ("cuda", "cuda")])
def test_a_run_resumes_on_another_device(devices, tmp_path):
    train_briefly(small("SAC", device=devices[0]), 80, run=tmp_path)
    agent = train_briefly(small("SAC", device=devices[1]), 160, run=Run(tmp_path, resume=True))
    assert agent.updates == 30
