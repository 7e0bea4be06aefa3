"""Any info comes out of every wrapper and adapter as it does of the reference."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import ProcessVectorEnv, make_vec, wrappers
from envbatch.adapters import to_sb3, to_torch
from gymnasium import wrappers as single
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st
from info_cases import KEYS, Reporter, assert_identical, changing_scripts, loaded, scripts
from stable_baselines3.common.vec_env import DummyVecEnv
from support import play
from wrapper_cases import SingleMaxAndSkip, in_modes

SIZE = 3
ACTIONS = st.lists(
    st.lists(st.sampled_from([0, 0, 1]), min_size=SIZE, max_size=SIZE), min_size=5, max_size=8
)
FEW = settings(max_examples=settings().max_examples // 4)
# Each has the wrappers' names and arguments, from the inside out.
STACKS = [
    [("TimeLimit", 2)],
    [("RepeatAction", 2)],
    [("MaxAndSkipObservation", 3)],
    [("RepeatAction", 2), ("DtypeObservation", np.float64), ("TimeLimit", 2)],
    [("TimeLimit", 3), ("FrameStackObservation", 2), ("RepeatAction", 2)],
    [("DelayObservation", 1), ("ClipReward", 0), ("FlattenObservation",), ("CheckSpaces",)],
]
SINGLE = vars(single) | {
    "MaxAndSkipObservation": SingleMaxAndSkip,
    "CheckSpaces": gymnasium.Wrapper,
}


def keys_for(mode):
    """In same-step mode, the reference puts an env's own in the place of its final observation."""
    return tuple(key for key in KEYS if key != "final_obs" or mode is not AutoresetMode.SAME_STEP)


def stacked(classes, stack, env):
    return functools.reduce(lambda inner, row: classes[row[0]](inner, *row[1:]), stack, env)


@pytest.fixture(scope="module")
def workers():
    """One batch for each mode, as starting them takes longer than a test."""
    batches = {
        mode: ProcessVectorEnv(
            [Reporter] * SIZE, autoreset_mode=mode, num_workers=1, context="fork"
        )
        for mode in AutoresetMode
    }
    yield batches
    for envs in batches.values():
        envs.close()


def results_of(envs, actions):
    return [envs.reset(seed=0), *play(envs, np.array(actions))]


def reference(stack, mode, script):
    makers = [lambda each=each: stacked(SINGLE, stack, Reporter(each)) for each in script]
    return SyncVectorEnv(makers, autoreset_mode=mode)


@pytest.mark.parametrize("stack", STACKS, ids=lambda stack: "-".join(row[0] for row in stack))
@FEW
@given(data=st.data(), mode=st.sampled_from(AutoresetMode), actions=ACTIONS)
def test_wrappers_give_the_infos_of_envs_that_are_wrapped_singly(
    workers, stack, data, mode, actions
):
    if gymnasium.__version__.startswith("1.3.") and ("DtypeObservation", np.float64) in stack:
        pytest.skip("its DtypeObservation of a Discrete space cannot be batched")
    script = data.draw(scripts(SIZE, keys_for(mode)))
    ours = stacked(vars(wrappers), stack, loaded(workers[mode], script))
    assert_identical(results_of(ours, actions), results_of(reference(stack, mode, script), actions))


@pytest.mark.parametrize("stack", STACKS[:3], ids=lambda stack: stack[0][0])
@FEW
@given(script=changing_scripts(SIZE))
def test_keys_shapes_and_types_may_change_from_step_to_step(workers, stack, script):
    mode, actions = AutoresetMode.NEXT_STEP, np.zeros((7, SIZE), int)
    ours = stacked(vars(wrappers), stack, loaded(workers[mode], script))
    assert_identical(results_of(ours, actions), results_of(reference(stack, mode, script), actions))


@pytest.mark.parametrize("on_workers", [True, False])
def test_a_shorter_array_is_not_broadcast_to_an_earlier_ones_shape(workers, on_workers):
    script = [[{}, {"x": np.arange(3)}, {"x": np.array([5]), "scores": {0: 1.5}}]] * SIZE
    bare = workers[AutoresetMode.NEXT_STEP] if on_workers else SyncVectorEnv([Reporter] * SIZE)
    envs = wrappers.TimeLimit(loaded(bare, script), 9)
    *_, (*_, info) = results_of(envs, [[0] * SIZE] * 2)
    assert (info["x"].tolist(), info["scores"][0].tolist()) == ([[5]] * SIZE, [1.5] * SIZE)


def test_the_infos_of_steps_that_are_not_shown_need_not_fit_together(workers):
    script = [[{}, {"x": np.arange(env + 2)}, {"x": env}] for env in range(SIZE)]
    envs = wrappers.RepeatAction(loaded(workers[AutoresetMode.NEXT_STEP], script), 2)
    assert results_of(envs, [[0] * SIZE])[-1][-1]["x"].tolist() == [0, 1, 2]


def test_an_envs_own_final_obs_stays_in_the_rows_that_go_on(workers):
    script = [[{}, {"final_obs": "mine"}, {}]] * SIZE
    envs = loaded(workers[AutoresetMode.SAME_STEP], script)
    envs = wrappers.FrameStackObservation(wrappers.NormalizeObservation(envs), 2)
    finals = results_of(envs, [[0, 1, 0]])[-1][-1]["final_obs"]
    assert (finals[0], finals[1].shape, finals[2]) == ("mine", (2, 1), "mine")


@FEW
@given(script=scripts(SIZE), actions=ACTIONS)
def test_infos_as_a_list_have_every_key(workers, script, actions):
    envs = wrappers.DictInfoToList(loaded(workers[AutoresetMode.NEXT_STEP], script))
    for step, (*_, infos) in enumerate(results_of(envs, actions)):
        assert [each.keys() for each in infos] == [each[step % 3].keys() for each in script]


def as_arrays(value, expected):
    if isinstance(value, torch.Tensor):
        return value.numpy()
    if isinstance(value, dict):
        return type(value)({key: as_arrays(each, expected[key]) for key, each in value.items()})
    if isinstance(value, list | tuple):
        return type(value)(map(as_arrays, value, expected))
    if isinstance(value, np.ndarray):
        assert value.dtype.kind in "OU"
        each = map(as_arrays, value.flat, expected.flat)
        return np.fromiter(each, value.dtype, value.size).reshape(value.shape)
    return value


@given(data=st.data(), mode=st.sampled_from(AutoresetMode), actions=ACTIONS)
def test_to_torch_makes_tensors_of_numbers_and_leaves_the_rest(workers, data, mode, actions):
    script = data.draw(scripts(SIZE, keys_for(mode)))
    expected = results_of(reference([], mode, script), actions)
    ours = results_of(to_torch(loaded(workers[mode], script)), actions)
    assert_identical(as_arrays(ours, expected), expected)


def assert_equals_dummy_vec_env(envs, stack, script, actions):
    ours = to_sb3(stacked(vars(wrappers), stack, loaded(envs, script)))
    theirs = DummyVecEnv(
        [lambda each=each: stacked(SINGLE, stack, Reporter(each)) for each in script]
    )
    assert_identical([ours.reset(), ours.reset_infos], [theirs.reset(), theirs.reset_infos])
    for batch in np.array(actions):
        assert_identical(ours.step(batch), theirs.step(batch))
        assert_identical(ours.reset_infos, theirs.reset_infos)


@given(
    data=st.data(),
    mode=st.sampled_from(AutoresetMode),
    stack=st.sampled_from([[], [], *STACKS]),
    actions=ACTIONS,
)
def test_to_sb3_hands_on_each_envs_own_info(workers, data, mode, stack, actions):
    # The envs get out of step, so their infos would fit no batch.
    script = data.draw(changing_scripts(SIZE, keys_for(mode)))
    assert_equals_dummy_vec_env(workers[mode], stack, script, actions)


def test_to_sb3_keeps_a_key_that_a_mask_would_overwrite(workers, mode):
    script = [[{"x": env, "_x": "text", 0: 1, "0": [2], "final_info": 5}] for env in range(SIZE)]
    if mode is AutoresetMode.SAME_STEP:
        script = [[{}, each[0]] for each in script]
    assert_equals_dummy_vec_env(workers[mode], [], script, [[1, 1, 1]] * 2)


@in_modes(["FrozenLake-v1", "Taxi-v4", "Hopper-v5", "ALE/Pong-v5"], 0)
def test_native_envs_infos_have_the_single_envs_types(case, mode):
    ours = to_sb3(make_vec(case, 2, "sync", autoreset_mode=mode, max_episode_steps=3, copy=False))
    theirs = DummyVecEnv([lambda: gymnasium.make(case, max_episode_steps=3)] * 2)

    def types(envs):
        envs.seed(0)
        envs.reset()
        infos = list(envs.reset_infos)
        for _ in range(4):
            infos += envs.step(np.zeros((2, *envs.action_space.shape), envs.action_space.dtype))[3]
        return [
            {key: type(value) for key, value in info.items() if key != "TimeLimit.truncated"}
            for info in infos + envs.reset_infos
        ]

    assert ours.envs.backend == "native"
    assert types(ours) == types(theirs)


@pytest.mark.parametrize("name", ["TimeLimit", "RepeatAction"])
def test_ale_pys_layout_passes_through(name, mode):
    bare, inner = (make_vec("ALE/Pong-v5", 2, autoreset_mode=mode) for _ in range(2))
    envs = getattr(wrappers, name)(inner, 1 if name == "RepeatAction" else 99)
    for each in (envs, bare):
        each.reset(seed=0)
        each.send([0, 0])
    assert_identical(envs.recv()[4], bare.recv()[4])
    assert_identical(envs.step([0, 0])[4], bare.step([0, 0])[4])
