import weakref

import numpy as np
import pytest
import torch
from envbatch import make_vec
from hypothesis import given
from hypothesis import strategies as st
from memory import status
from support import assert_same

FORMS = {
    "list": np.ndarray.tolist,
    "tuple of scalars": tuple,
    "float64": lambda array: array.astype(np.float64),
    "float16": lambda array: array.astype(np.float16),
    "int8": lambda array: array.astype(np.int8),
    "uint64": lambda array: array.astype(np.uint64),
    "bool": lambda array: array.astype(bool),
    "object": lambda array: array.astype(object),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "strided": lambda array: np.repeat(array, 2, axis=0)[::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned and read-only": lambda array: np.frombuffer(
        b"." + array.tobytes(), array.dtype, offset=1
    ).reshape(array.shape),
    "tensor": torch.from_numpy,
    "bfloat16 tensor": lambda array: torch.from_numpy(array).bfloat16(),
    "tensor with gradients": lambda array: torch.from_numpy(array).float().requires_grad_(),
    "list of tensors": lambda array: list(torch.from_numpy(array)),
}


def started(env_id, num_envs=3):
    envs = make_vec(env_id, num_envs)
    envs.reset(seed=0)
    return envs


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("env_id", "clean"),
    [("CartPole-v1", np.array([1, 1, 0])), ("Pendulum-v1", np.float32([[1], [1], [0]]))],
)
def test_actions_as_people_have_them(env_id, clean, form):
    assert_same(started(env_id).step(FORMS[form](clean)), started(env_id).step(clean))


def test_continuous_actions_are_cast_to_float32_first():
    wide = np.array([[0.1], [1e300], [-np.inf]])
    narrow = np.float32([[0.1], [np.inf], [-np.inf]])
    assert_same(started("Pendulum-v1").step(wide), started("Pendulum-v1").step(narrow))


@pytest.mark.parametrize(
    ("env_id", "actions", "error", "message"),
    [
        ("CartPole-v1", [0, 1, 7], ValueError, "env 2 got action 7, but CartPole-v1 takes 0 or 1"),
        ("CartPole-v1", [0, -1, 0], ValueError, "env 1 got action -1"),
        ("CartPole-v1", [0, 2**32, 0], ValueError, "env 1 got action 4294967296"),
        ("CartPole-v1", [0, 2**70, 0], ValueError, "env 1 got action"),
        ("CartPole-v1", [0, 10**400, 0], ValueError, "env 1 got action"),
        ("CartPole-v1", np.uint64([0, 2**64 - 1, 0]), ValueError, "env 1 got action 1844"),
        ("CartPole-v1", [0.5, 0, 0], ValueError, "env 0 got action 0.5"),
        ("CartPole-v1", [0, np.nan, 0], ValueError, "env 1 got action nan"),
        ("CartPole-v1", [0, 0, np.inf], ValueError, "env 2 got action inf"),
        ("CartPole-v1", [0, None, 0], TypeError, "env 1 got action None"),
        ("CartPole-v1", [0, "1", 0], TypeError, "env 1 got action '1'"),
        ("CartPole-v1", [0, 1j, 0], TypeError, "env 1 got action 1j"),
        ("CartPole-v1", [0, [1, 1], 0], ValueError, r"env 1 got action \[1, 1\]"),
        ("CartPole-v1", 1, ValueError, r"shape \(3,\).*but got 1"),
        ("CartPole-v1", None, ValueError, "but got None"),
        ("CartPole-v1", [0, 1], ValueError, r"but got shape \(2,\)"),
        ("CartPole-v1", np.zeros((3, 1), int), ValueError, r"but got shape \(3, 1\)"),
        ("Taxi-v4", [0, 6, 0], ValueError, "integers from 0 to 5"),
        ("Pendulum-v1", [[0], [np.nan], [0]], ValueError, r"env 1 got action \[nan\]"),
        ("Pendulum-v1", [[0], [0], [None]], TypeError, "env 2 got action None"),
        ("Pendulum-v1", [0.0, 0.0, 0.0], ValueError, r"shape \(3, 1\)"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_action_is_named_and_moves_no_env(env_id, actions, error, message):
    envs, twin = started(env_id), started(env_id)
    with pytest.raises(error, match=message):
        envs.step(actions)
    good = envs.action_space.sample()
    assert_same(envs.step(good), twin.step(good))


@given(
    num_envs=st.integers(1, 50_000),
    place=st.floats(0, 1),
    action=st.integers(-(2**63), -1) | st.integers(2, 2**63 - 1),
)
def test_one_bad_action_anywhere_in_a_large_batch_is_found(num_envs, place, action):
    envs = started("CartPole-v1", num_envs)
    ends = [0, num_envs - 1]
    before = envs.snapshot(ends)
    env = round(place * (num_envs - 1))
    actions = np.ones(num_envs, np.int64)
    actions[env] = action
    with pytest.raises(ValueError, match=f"env {env} got action {action},"):
        envs.step(actions)
    assert envs.snapshot(ends) == before


def test_no_graph_is_kept_alive():
    envs = started("Pendulum-v1")
    actions = torch.ones(3, 1, requires_grad=True) * 2
    alive = weakref.ref(actions)
    result = envs.step(actions)
    del actions
    assert alive() is None
    assert isinstance(result[0], np.ndarray)


def test_memory_stays_flat_over_100_000_actions_that_track_gradients():
    envs, weight = started("Pendulum-v1"), torch.ones(3, 1, requires_grad=True)
    used = []
    for steps in (1000, 100_000):
        for _ in range(steps):
            envs.step(weight * 2)
        used.append(status("VmRSS"))
    assert used[1] - used[0] < 10_000
