"""CUDA graphs. On a CPU a tape stands in, which also repeats operations and runs no Python."""

import contextlib
import functools
from unittest import mock

import numpy as np
import pytest
import torch
from envbatch import make_vec
from envbatch._support.trees import map_leaves
from envbatch.learn import PPO
from envbatch.learn._devices import GraphedFunction
from envbatch.learn._training.training import Training
from learning_support import (
    OFFLINE,
    ONLINE,
    SCALERS,
    several,
    small,
    small_dreamer,
    train_briefly,
    weights_of,
)
from support import DEVICES, Corners
from torch.utils._python_dispatch import TorchDispatchMode


def in_the_same_memory(tree):
    """Some operations change a tensor's shape afterwards, which a graph would not see."""
    return map_leaves(lambda each: each.detach() if torch.is_tensor(each) else each, tree)


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.replays = [], 0

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        name, given = function.overloadpacket.__name__, in_the_same_memory(arguments)
        is_upload = name == "lift_fresh" and arguments[0].ndim
        if is_upload or name in ("_local_scalar_dense", "nonzero"):
            raise RuntimeError(f"A graph cannot hold {name}, which needs the host.")
        results = function(*arguments, **keywords or {})
        self.calls.append((function, given, keywords or {}, in_the_same_memory(results)))
        return results

    @torch.no_grad()
    def replay(self):
        def keep(recorded, fresh):
            if fresh is not None and recorded.data_ptr() != fresh.data_ptr():
                recorded.copy_(fresh)

        self.replays += 1
        # Unlike a capture, the recording has done the work of the first replay.
        for function, arguments, keywords, results in self.calls if self.replays > 1 else ():
            map_leaves(keep, results, function(*in_the_same_memory(arguments), **keywords))


@pytest.fixture
def graphs(device, monkeypatch):
    """Counts the captures, and on a CPU puts tapes in their place."""
    if device == "cpu":
        for name in ("Stream", "synchronize"):
            monkeypatch.setattr(torch.cuda, name, mock.Mock())
        for name in ("device", "stream"):
            monkeypatch.setattr(torch.cuda, name, contextlib.nullcontext)
        monkeypatch.setattr(torch.cuda, "CUDAGraph", Tape)
        monkeypatch.setattr(torch.cuda, "graph", lambda tape, **_: tape)
        monkeypatch.setattr(
            Training,
            "graphed",
            lambda self, work: GraphedFunction(work, device) if self.agent.cuda_graphs else work,
        )
    monkeypatch.setattr(torch.cuda, "graph", counted := mock.Mock(wraps=torch.cuda.graph))
    return counted


def assert_graphs_change_only_rounding(train, device):
    plain, graphed = (weights_of(train(device=device, cuda_graphs=on)) for on in (False, True))
    tolerance = 0 if device == "cpu" else 1e-4
    np.testing.assert_allclose(graphed, plain, rtol=tolerance, atol=tolerance)


def usual(algorithm, **settings):
    return train_briefly(small(algorithm, **SCALERS, **settings))


def remembering(memory, **settings):
    envs = make_vec("Taxi-v4", 4, max_episode_steps=5)
    return small("PPO", memory=memory, masked=True, epochs=1, **settings).fit_online(envs, 64)


def masked_dqn(**settings):
    return small("DQN", masked=True, **settings).fit_online(make_vec("Taxi-v4", 4), 80)


def dreaming(make_envs, **settings):
    agent = small_dreamer(conv_channels=[2, 2], anneal=True, train_ratio=4, **settings)
    return agent.fit_online(make_envs(), 36)


def on_pendulum():
    return make_vec("Pendulum-v1", 2, max_episode_steps=7)


def on_pictures():
    return several(Corners, 2)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("train", "count"),
    [
        *(
            pytest.param(functools.partial(usual, name), 1 + (name == "PPO"), id=name)
            for name in ONLINE + OFFLINE
        ),
        pytest.param(functools.partial(remembering, "lstm"), 2, id="lstm"),
        pytest.param(functools.partial(remembering, "gru"), 2, id="gru"),
        pytest.param(masked_dqn, 1, id="masks"),
        pytest.param(functools.partial(dreaming, on_pendulum, **SCALERS), 2, id="dreamer"),
        pytest.param(
            functools.partial(dreaming, on_pictures), 2, id="pictures", marks=pytest.mark.thorough
        ),
    ],
)
def test_graphs_change_only_rounding(train, count, device, graphs):
    assert_graphs_change_only_rounding(train, device)
    assert graphs.call_count == count


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda agent, loss: loss * 0.5**agent.updates, AssertionError),
        (lambda agent, loss: loss / loss.item(), RuntimeError),
        (lambda agent, loss: loss * torch.tensor([1.0, 2.0]).sum(), RuntimeError),
    ],
    ids=["a value from Python", "a wait", "an upload"],
)
def test_the_tape_catches_what_a_graph_cannot_hold(spoil, error, device, graphs, monkeypatch):
    def spoilt(agent, batch, unspoilt=PPO._loss):
        loss, parts = unspoilt(agent, batch)
        return spoil(agent, loss), parts

    monkeypatch.setattr(PPO, "_loss", spoilt)
    with pytest.raises(error):
        assert_graphs_change_only_rounding(functools.partial(usual, "PPO"), device)
