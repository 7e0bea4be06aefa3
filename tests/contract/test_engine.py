"""What the engine offers a family: dictionaries, text, lists of any length, and a step from C."""

import ctypes

import numpy as np
import pytest
from envbatch import make_vec
from envbatch._vector.snapshots import sealed
from support import STORED, assert_same, play, random_actions, side_by_side


def test_the_legacy_generator_and_nested_results_equal_numpys_and_gymnasiums(courier, mode):
    pair = side_by_side(courier, 5, mode)
    pair.tolerance = 1e-15
    assert pair.play(400, seed=2**32 - 6).terminations > 200  # over 624 words for each env
    info = pair.reset(options={"reset_mask": np.arange(5) == 3})[1]
    assert info["mood"].tolist() == [None, None, None, "", None] and info["load"]["_top"][3]


def test_snapshots_vary_in_size_and_a_refused_one_changes_nothing(courier):
    envs = make_vec(courier, 3)
    envs.reset(seed=0)
    envs.set_attr("parcels", [[], [5, 6], list(range(7))])
    before = envs.snapshot()
    assert [len(each) - len(before[0]) for each in before] == [0, 16, 56]
    with pytest.raises(ValueError, match="env 2 cannot take this state: it has too many") as caught:
        envs.set_attr("parcels", [[1], [], [0] * 25])
    assert caught.value.env_index == 2
    for edited in (before[1][:-12], before[1][:-4] + bytes(8), before[1][:-100]):
        with pytest.raises(ValueError, match="Snapshot 1 is damaged: its length is wrong"):
            envs.restore([before[2], sealed(edited)], [0, 1])
    assert envs.snapshot() == before
    envs.restore(before[::-1])
    assert envs.get_attr("parcels") == (list(range(7)), [5, 6], [])


def test_a_stored_snapshot_with_a_list(courier):
    """It was taken after these three steps."""
    pair = side_by_side(courier, 1)
    pair.reference.reset(seed=42)
    for _ in range(3):
        pair.reference.step(np.ones((1, 2), np.float32))
    pair.ours.restore([(STORED / "snapshot-1" / "Courier.bin").read_bytes()])
    assert pair.step(np.ones((1, 2), np.float32))[0]["bag"]["count"] > 3


def step_from_c(envs):
    address, pool, columns = envs._pool.step_function()
    # Unlike PYFUNCTYPE, this gives up the GIL for the call.
    function = ctypes.CFUNCTYPE(ctypes.c_char_p, *[ctypes.c_void_p] * 3)(address)

    def step(actions):
        arrays = [np.full((envs.num_envs, *shape), 7, dtype) for _, dtype, shape in columns]
        pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        return function(pool, actions.ctypes.data, pointers), arrays

    return step


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Hopper-v5", "PongNoFrameskip-v4"])
def test_a_whole_step_can_be_called_without_python(env_id):
    envs, twin = (make_vec(env_id, 3, autoreset_mode="SameStep", max_episode_steps=3) for _ in "ab")
    step, actions = step_from_c(envs), random_actions(envs, 7)
    assert step(actions[0])[0] == b"not reset: env 0"
    envs.reset(seed=0), twin.reset(seed=0)
    for batch, (observations, *outcomes, info) in zip(actions, play(twin, actions), strict=True):
        problem, arrays = step(batch)
        assert problem is None
        assert_same(arrays[:4], [*outcomes, observations])
        finals = np.stack(info["final_obs"]) if "final_obs" in info else observations
        assert_same(arrays[3 + (len(arrays) - 3) // 2], finals)
    envs.close()
    assert step(actions[0])[0] == b"the envs are closed"
