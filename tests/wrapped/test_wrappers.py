"""Every wrapper in every mode, beside Gymnasium's, and under the rest of the contract."""

import copy
import inspect
import pickle

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch._tools.check.compare import SideBySide
from envbatch._vector.infos import unbatch
from envbatch._vector.space_tree import SpaceTree
from gymnasium.vector import AutoresetMode
from support import assert_same, play, random_actions
from wrapper_cases import OTHER_CASES, SINGLE_CASES, Case, in_modes

NEED_OUR_ENVS = ("RepeatAction", "MaxAndSkipObservation")


class Lenient(SideBySide):
    """One env's final observation may be a Python or a NumPy number, or an array without axes."""

    def compare(self, where, ours, reference):
        if (
            "final_obs" in where
            and ": the " not in where
            and isinstance(reference, int | np.number)
        ):
            ours, reference = np.float64(ours)[None], np.float64(reference)[None]
        super().compare(where, ours, reference)


def assert_equals_single_wrappers(ours, case, mode):
    pair = Lenient(ours, case.on_gymnasium(5, mode, wrapped_singly=True), 1e-6)
    pair.play(25, seed=1)
    pair.reset(options={"reset_mask": np.arange(5) % 2 == 1})
    for actions in random_actions(ours, 25):
        pair.step(actions)
    assert pair.played.terminations + pair.played.truncations >= 10


@in_modes(SINGLE_CASES, 0)
def test_a_wrapper_equals_wrapping_each_env(case, mode):
    assert_equals_single_wrappers(case.wrap(case.bare(5, autoreset_mode=mode)), case, mode)


@in_modes([each for each in SINGLE_CASES if each.env_id != "FrozenLake-v1"], 1)
def test_it_does_so_on_gymnasiums_own_vector_env(case, mode):
    envs = case.on_gymnasium(5, mode, wrapped_singly=False)
    if case.name in NEED_OUR_ENVS:
        with pytest.raises(TypeError, match="only envbatch's own"):
            case.wrap(envs)
    elif (case.name, case.env_id, mode) == ("TimeLimit", "Gallery-v0", AutoresetMode.NEXT_STEP):
        # The step that is thrown away draws from the env's generator, so only the lengths agree.
        limited = wrappers.RecordEpisodeStatistics(case.wrap(envs))
        limited.reset(seed=0)
        play(limited, random_actions(limited, 30))
        assert set(limited.length_queue) == {1, 2, 3}
    else:
        assert_equals_single_wrappers(case.wrap(envs), case, mode)


def frozen(envs):
    """The statistics are shared, so while they move, one env's results depend on the others'."""
    if hasattr(envs, "update_running_mean"):
        envs.update_running_mean = False
    return envs


def without_clock(value):
    if isinstance(value, dict):
        return {
            key: without_clock(each) for key, each in value.items() if key not in ("t", "env_id")
        }
    return type(value)(map(without_clock, value)) if isinstance(value, list | tuple) else value


@in_modes(
    SINGLE_CASES + OTHER_CASES,
    0,
    (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP),
    ["TimeLimit", "RepeatAction"],
)
def test_each_async_trajectory_equals_its_synchronous_one(case, mode):
    synchronous = frozen(case.wrap(case.bare(5, autoreset_mode=mode)))
    envs = frozen(case.wrap(case.bare(5, autoreset_mode=mode, batch_size=2)))
    tree, actions = SpaceTree(envs.single_observation_space), np.array(random_actions(envs, 76))
    observations, info = synchronous.reset(seed=3)
    expected = [(observations, *np.zeros((3, 5)), info), *play(synchronous, actions)]

    def row_of(result, row):
        info = unbatch(result[4], len(result[1]))[row]
        outcomes = [float(each[row]) for each in result[1:4]]
        return without_clock([tree.take(result[0], np.array([row])), outcomes, info])

    envs.async_reset(seed=3)
    steps = np.zeros(5, int)
    for _ in range(75):
        result = envs.recv()
        for row, env in enumerate(ids := result[4]["env_id"]):
            assert_same(row_of(result, row), row_of(expected[steps[env]], env))
        envs.send(actions[steps[ids], ids], ids)
        steps[ids] += 1
    assert steps.sum() == 150


@in_modes(
    SINGLE_CASES + OTHER_CASES, 1, on_workers=["FrameStackObservation", "NormalizeObservation"]
)
def test_snapshots_pickles_and_buffers(case, mode):
    envs, fresh = (case.wrap(case.bare(4, autoreset_mode=mode)) for _ in range(2))
    envs.reset(seed=0)
    # In next-step mode this stops with resets pending.
    play(envs, random_actions(envs, {"TimeLimit": 9, "RepeatAction": 4}.get(case.name, 11)))
    actions = random_actions(envs, 15, seed=1)
    snapshots = envs.snapshot()
    twin = pickle.loads(pickle.dumps(envs))
    shared = copy.deepcopy({name: getattr(envs, name) for name in envs._SHARED})
    expected = without_clock(play(envs, actions))
    assert_same(without_clock(play(twin, actions)), expected)

    fresh.restore(snapshots[::-1], [3, 2, 1, 0], allow_pickle=True)
    vars(fresh).update(shared)
    assert_same(without_clock(play(fresh, actions)), expected)

    if "Text" not in str(fresh.single_observation_space):
        buffers = fresh.allocate()
        result = fresh.step(actions[0], out=buffers)
        assert result[0] is buffers.observations
        assert_same(without_clock(result), without_clock(twin.step(actions[0])))


def test_a_masked_reset_with_work_in_flight_loses_no_frame():
    envs, twin = (
        wrappers.FrameStackObservation(make_vec("CartPole-v1", 3, batch_size=1), 3)
        for _ in range(2)
    )
    for each in (envs, twin):
        each.reset(seed=0)
    envs.send([1, 1, 1])
    twin.step([1, 1, 1])
    assert_same(*(each.reset(options={"reset_mask": np.arange(3) == 1}) for each in (envs, twin)))


def test_a_snapshot_of_other_wrappers_changes_nothing():
    envs, other = (wrappers.FrameStackObservation(make_vec("CartPole-v1"), size) for size in (2, 3))
    envs.reset(seed=0)
    [good] = envs.snapshot()
    envs.step([0])
    before = envs.snapshot()
    for bad, cause in [
        (other.snapshot()[0], "FrameStackObservation has other arguments"),
        (envs.env.snapshot()[0], "it has no FrameStackObservation"),
        (wrappers.TimeLimit(envs, 3).snapshot()[0], "TimeLimit where these have FrameStack"),
        (good[:-1], "damaged"),
    ]:
        with pytest.raises(ValueError, match=f"{cause}.*No env was changed"):
            envs.restore([bad])
    assert envs.snapshot() == before


@pytest.mark.parametrize(
    "case", [each for each in SINGLE_CASES + OTHER_CASES if each.env_id == "Pendulum-v1"], ids=str
)
def test_a_bad_action_moves_nothing(case):
    envs = case.wrap(case.bare(2))
    envs.reset(seed=0)
    before = envs.snapshot()
    actions = np.zeros(envs.action_space.shape)
    actions[1] = np.nan
    with pytest.raises(ValueError, match="env 1"):
        envs.step(actions)
    assert envs.snapshot() == before


def test_every_name_of_gymnasiums_is_here_with_its_arguments():
    for name in gymnasium.wrappers.vector.__all__:
        if name not in wrappers.__all__:
            assert name in (
                "HumanRendering",
                "ArrayConversion",
                "JaxToNumpy",
                "JaxToTorch",
                "NumpyToTorch",
            )
            continue
        ours, theirs = (
            list(inspect.signature(getattr(module, name).__init__).parameters)
            for module in (wrappers, gymnasium.wrappers.vector)
        )
        assert ours[: len(theirs)] == theirs
    assert wrappers.HumanRendering is gymnasium.wrappers.vector.HumanRendering


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda envs: wrappers.ClipAction(envs), TypeError, "Box"),
        (lambda _: wrappers.TimeLimit(gymnasium.make_vec("CartPole-v1"), 5), TypeError, "alone"),
        (lambda envs: wrappers.ResizeObservation(envs, (4, 4)), ValueError, "uint8 images"),
        (lambda envs: wrappers.FrameStackObservation(envs, 0), ValueError, "stack_size"),
        (lambda envs: wrappers.FrameStackObservation(envs, 10**12), MemoryError, "GB"),
        (lambda envs: wrappers.RecordVideo(envs, "videos"), ValueError, "rgb_array"),
        (
            lambda envs: wrappers.NormalizeReward(envs, gamma=2),
            gymnasium.error.InvalidBound,
            "gamma",
        ),
        (
            lambda envs: wrappers.ClipReward(wrappers.DictInfoToList(envs), 0),
            TypeError,
            "come last",
        ),
        (
            lambda envs: wrappers.RepeatAction(gymnasium.vector.VectorWrapper(envs), 2),
            TypeError,
            "envbatch's own",
        ),
        (
            lambda _: wrappers.TimeAwareObservation(make_vec("Blackjack-v1")),
            ValueError,
            "time limit",
        ),
    ],
)
def test_what_cannot_work_is_refused_when_built(build, error, message):
    with pytest.raises(error, match=message):
        build(make_vec("CartPole-v1", 2))


@pytest.mark.parametrize("name", ["TimeLimit", "RepeatAction"])
def test_misuse_raises_gymnasiums_errors_and_names_the_env(name):
    envs, errors = getattr(wrappers, name)(make_vec("CartPole-v1", 3), 1), gymnasium.error
    with pytest.raises(errors.ResetNeeded, match="has not been reset"):
        envs.step([0] * 3)
    envs.reset()
    with pytest.raises(errors.NoAsyncCallError, match="nothing to wait for"):
        envs.recv()
    envs.send([0], [2])
    with pytest.raises(errors.AlreadyPendingCallError, match="env 2 has a result") as caught:
        envs.step([0] * 3)
    assert caught.value.env_index == 2
    envs.recv()
    envs.step([0] * 3)
    envs.send([0] * 3)
    envs.close()
    for call in (envs.recv, envs.reset, envs.snapshot, lambda: envs.step([0] * 3)):
        with pytest.raises(errors.ClosedEnvironmentError, match="closed"):
            call()


@pytest.mark.parametrize("name", ["TimeLimit", "RepeatAction"])
def test_native_text_and_nested_infos_pass_through(courier, name, mode):
    case = Case(name, courier, (3,))
    assert_equals_single_wrappers(case.wrap(case.bare(5, autoreset_mode=mode)), case, mode)


@pytest.mark.parametrize("role", ["Observation", "Action"])
def test_a_batched_space_without_its_single_one_is_warned_of(role):
    other = gymnasium.spaces.Box(0, 1, (2, 7))
    with pytest.warns(UserWarning, match=f"Pass single_{role.lower()}_space"):
        getattr(wrappers, f"Transform{role}")(make_vec("CartPole-v1", 2), np.negative, other)


def test_a_column_of_the_wrong_length_is_named():
    class Short(gymnasium.vector.VectorEnv):
        def reset(self, **_):
            return None, {"x": np.zeros(2)}

    envs = wrappers.DictInfoToList(Short())
    envs.unwrapped.num_envs = 3
    with pytest.raises(ValueError, match=r"info\['x'\] has 2 rows for 3 envs"):
        envs.reset()
