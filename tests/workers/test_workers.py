"""Worker processes beside SyncVectorEnv, and the rest of the contract on them."""

import copy
import functools
import pickle
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from envbatch import ProcessVectorEnv, make_vec
from envbatch._tools.check.compare import SideBySide
from envbatch._vector.snapshots import sealed
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from python_envs import DAWDLE, Chatty, Echo, beside_sync, fragile
from support import STORED, assert_same, play, random_actions


class Colours(spaces.Space):
    def sample(self, mask=None):
        return ("red", "green")[self.np_random.integers(2)]

    def __eq__(self, other):
        return isinstance(other, Colours)


ARRAYS = {
    "box": spaces.Box(-1, 1, (2, 3)),
    "scalar": spaces.Box(0, 1, (), np.float64),
    "image": spaces.Box(0, 255, (5, 4, 3), np.uint8),
    "discrete": spaces.Discrete(5, start=-2),
    "multi-discrete": spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 0], [0, -3]]),
    "multi-binary": spaces.MultiBinary((2, 2)),
}
NESTED = spaces.Dict(z=spaces.Tuple([ARRAYS["discrete"], spaces.Dict(ARRAYS)]), a=ARRAYS["box"])
SPACES = {
    **ARRAYS,
    "nested": NESTED,
    "text": spaces.Text(5),
    "sequence": spaces.Sequence(spaces.Discrete(4)),
    "graph": spaces.Graph(spaces.Box(0, 1, (2,)), spaces.Discrete(3)),
    "one-of": spaces.OneOf([spaces.Discrete(2), spaces.Box(0, 1, (2,))]),
    "custom": Colours(),
    "mixed": spaces.Dict(mission=spaces.Text(5), image=ARRAYS["image"]),
}


def echo(space):
    return lambda: Echo(copy.deepcopy(space))


def cartpoles(num_envs=4, **arguments):
    return make_vec(
        "CartPole-v1", num_envs, None, {"context": "fork"}, backend="process", **arguments
    )


@pytest.mark.parametrize("name", SPACES)
def test_every_space_equals_the_reference(name, mode):
    played = beside_sync(echo(SPACES[name]), 5, mode).play(25, seed=1)
    assert min(played.terminations, played.truncations) > 0


def test_without_shared_memory(mode):
    assert beside_sync(echo(NESTED), 3, mode, shared_memory=False).play(25, seed=1).terminations


@pytest.mark.parametrize("num_workers", [1, 3, 7])
def test_infos_of_every_kind_on_any_number_of_workers(num_workers, mode):
    assert beside_sync(Chatty, 7, mode, num_workers=num_workers).play(30, seed=2).terminations


def test_an_info_keeps_its_fraction_after_an_integer():
    envs = make_vec("FrozenLake-v1", 6, None, {"context": "fork"}, backend="process")
    native = make_vec("FrozenLake-v1", 6)
    actions = random_actions(native, 40)
    results = [(each.reset(seed=0), play(each, actions))[1] for each in (envs, native)]
    assert any(info["prob"][0] == 1 for *_, info in results[1])
    for ours, expected in zip(*results, strict=True):
        assert ours[-1]["prob"].tolist() == expected[-1]["prob"].tolist()


def test_seeds_options_and_masks():
    pair = beside_sync(echo(SPACES["mixed"]))
    mask = np.array([False, True, True])
    for seed, options in [
        ([5, 2**70, 5], {"level": 2}),
        (None, None),
        (9, {"reset_mask": mask, "a": 1}),
    ]:
        pair.reset(seed, options)
        for actions in random_actions(pair.ours, 6):
            pair.step(actions)
    assert pair.ours.np_random_seed == (5, 10, 11)


def test_final_values_survive_an_env_that_reuses_its_arrays():
    class Thrifty(gymnasium.Env):
        observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(2)
        array = np.zeros(1, np.float32)

        def reset(self, **_):
            self.array[:] = 0
            return self.array, {}

        def step(self, action):
            self.array[:] = 7
            return self.array, 0, True, False, {"seen": self.array}

    envs = ProcessVectorEnv([Thrifty], autoreset_mode="SameStep", context="fork")
    envs.reset()
    observations, *_, info = envs.step([0])
    assert (observations, info["final_obs"][0], info["final_info"]["seen"]) == (0, 7, 7)


@pytest.mark.thorough
def test_observation_modes():
    env_fns = [lambda high=high: Echo(spaces.Box(0, high, (2,))) for high in (1, 2)]
    shape_only = [functools.partial(with_one_action_space, make) for make in env_fns]
    pair = SideBySide(
        ProcessVectorEnv(shape_only, observation_mode="different"),
        SyncVectorEnv(shape_only, observation_mode="different"),
        0,
    )
    assert pair.play(5, seed=0).steps == 5
    with pytest.raises(RuntimeError, match=r"observation space of env 1 .*'different'"):
        ProcessVectorEnv(shape_only, context="fork")
    with pytest.raises(RuntimeError, match="action space of env 1"):
        ProcessVectorEnv(env_fns, context="fork", observation_mode="different")


def with_one_action_space(make):
    env = make()
    env.action_space = spaces.Box(0, 1, (2,))
    return env


def test_attributes_methods_and_frames():
    pair = beside_sync(lambda: gymnasium.make("CartPole-v1", render_mode="rgb_array"))
    for envs in (pair.ours, pair.reference):
        envs.set_attr("gravity", [1.6, 9.8, 30.0])
        envs.set_attr("label", "all")
    pair.play(20, seed=0)
    assert pair.ours.get_attr("gravity") == (1.6, 9.8, 30.0)
    assert pair.ours.call("get_wrapper_attr", name="label") == ("all",) * 3
    pair.compare("frames", pair.ours.render(), pair.reference.render())
    with pytest.raises(AttributeError, match=r"(?s)env [012]"):
        pair.ours.get_attr("wings")
    pair.step(np.array([0, 1, 0]))


def test_arrays_stay_valid_after_later_steps_and_close():
    for copies in (True, False):
        envs = cartpoles(copy=copies)
        first = envs.reset(seed=0)[0]
        kept = first.copy()
        last = envs.step([0] * 4)[0]
        expected = last.copy()
        envs.close()
        del envs
        assert np.array_equal(first, kept) == copies
        assert_same(last, expected)


@pytest.mark.thorough
def test_stepping_into_nested_buffers(mode):
    pair = beside_sync(echo(NESTED), 3, mode)
    pair.reset(seed=0)
    buffers, actions = pair.ours.allocate(), pair.ours.action_space.sample()
    result = pair.ours.step(actions, out=buffers)
    assert result[0] is buffers.observations
    pair.compare("it", result, pair.reference.step(actions))
    with pytest.raises(ValueError, match="Text"):
        beside_sync(echo(SPACES["mixed"])).ours.allocate()


def test_actions_as_people_have_them():
    torch = pytest.importorskip("torch")
    envs = beside_sync(
        echo(spaces.Dict(arm=spaces.Box(-1, 1, (1,)), keys=spaces.MultiBinary(2))), 2
    ).ours
    expected = {
        "arm": np.array([[0.5], [-3]], np.float32),
        "keys": np.array([[0, 1], [1, 1]], np.int8),
    }
    forms = [
        np.ndarray.tolist,
        np.float64,
        lambda each: torch.tensor(each * 1.0, requires_grad=True),
    ]
    for form in forms:
        envs.reset(seed=0)
        assert_same(envs.step({key: form(each) for key, each in expected.items()})[0], expected)


@pytest.mark.parametrize(
    ("name", "actions", "message"),
    [
        ("discrete", [0, 3], "env 1 got action 3, .* from -2 to 2"),
        ("discrete", [0.5, 0], "env 0 got action 0.5"),
        ("discrete", [0, None], "env 1 got action None"),
        ("discrete", 0, "shape"),
        ("scalar", [0, np.nan], "env 1"),
        ("multi-binary", [[[0, 0], [0, 0]], [[0, 256], [0, 0]]], "env 1"),
        ("multi-discrete", np.zeros((2, 2, 2), int), "env 0"),
        ("mixed", {"image": np.zeros((2, 5, 4, 3))}, "dictionary with"),
        ("text", "ab", "must be a list"),
        ("text", ["a"], "1 values for 2 envs"),
    ],
)
def test_a_bad_action_moves_no_env(name, actions, message):
    pair = beside_sync(echo(SPACES[name]), 2)
    pair.reset(seed=0)
    with pytest.raises((ValueError, TypeError), match=message):
        pair.ours.step(actions)
    pair.step(pair.ours.action_space.sample())


@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
def test_each_async_trajectory_equals_the_native_pools(autoreset):
    native = make_vec("CartPole-v1", 7, autoreset_mode=autoreset, exact=True)
    actions = np.array(random_actions(native, 500))
    expected = [native.reset(seed=0), *play(native, actions)]
    envs = cartpoles(7, autoreset_mode=autoreset, batch_size=3, num_workers=2)
    envs.async_reset(seed=0)
    steps, endings = np.zeros(7, int), 0
    for _ in range(200):
        observations, _, terminated, _, info = envs.recv()
        for row, env in enumerate(ids := info["env_id"]):
            assert_same(observations[row], expected[steps[env]][0][env])
            if terminated[row] and autoreset == "SameStep":
                assert_same(info["final_obs"][row], expected[steps[env]][-1]["final_obs"][env])
        endings += terminated.sum()
        envs.send(actions[steps[ids], ids], ids)
        steps[ids] += 1
    assert endings > 10


def test_recv_does_not_wait_for_a_slow_env_and_other_calls_do_not_disturb_it():
    envs = fragile(batch_size=2)
    envs.send([DAWDLE, 0, 0, 0])
    assert envs.recv()[-1]["env_id"].tolist() == [2, 3]
    envs.restore(envs.snapshot([3]), [2], allow_pickle=True)
    for misuse in (lambda: envs.send([0], [1]), envs.snapshot, lambda: envs.step([0] * 4)):
        with pytest.raises(RuntimeError, match=r"env [01] has a result that was not received"):
            misuse()
    assert envs.recv()[-1]["env_id"].tolist() == [0, 1]
    envs.send([0] * 4)
    mask = np.array([True, False, False, False])
    assert envs.reset(options={"reset_mask": mask})[0].tolist() == [0, 2, 2, 2]
    with pytest.raises(RuntimeError, match="nothing to wait for"):
        envs.recv()


def test_thousands_of_single_sends_do_not_deadlock():
    envs = fragile(3000, num_workers=1)
    for env in range(3000):
        envs.send([0], [env])
    assert envs.recv()[0].tolist() == [1] * 3000


def test_misuse():
    envs = cartpoles(autoreset_mode="Disabled")
    with pytest.raises(gymnasium.error.ResetNeeded, match="env 0 has not been reset"):
        envs.step([0] * 4)
    with pytest.raises(RuntimeError, match="env 1 has not been reset"):
        envs.reset(options={"reset_mask": np.arange(4) == 0})
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="env 2 more than once"):
        envs.send([0, 0], [2, 2])
    with pytest.raises(RuntimeError, match="will not reset itself"):
        for _ in range(30):
            envs.step([0] * 4)
    envs.close()
    envs.close()
    with pytest.raises(RuntimeError, match="closed"):
        envs.reset()


def test_a_second_thread_is_refused():
    envs = fragile()
    stepper = threading.Thread(target=envs.step, args=([DAWDLE] * 4,))
    stepper.start()
    with pytest.raises(RuntimeError, match="Another thread"):
        while stepper.is_alive():
            if envs._is_busy:
                envs.reset()
    stepper.join()
    assert envs.step([0] * 4)[0].tolist() == [2] * 4


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["box", "mixed"])
def test_restored_envs_play_the_same_again(name, mode):
    envs, fresh = (beside_sync(echo(SPACES[name]), 6, mode).ours for _ in range(2))
    envs.reset(seed=0)
    play(envs, random_actions(envs, 4))
    snapshots, actions = envs.snapshot(), random_actions(envs, 15, seed=1)
    mask = {"reset_mask": np.arange(6) == 0}
    expected = [envs.reset(options=mask), *play(envs, actions)]
    for target in (envs, fresh):
        target.restore(snapshots, allow_pickle=True)
        assert_same([target.reset(options=mask), *play(target, actions)], expected)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_a_pickle_is_not_opened_without_leave(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    envs = cartpoles(1)
    [snapshot] = envs.snapshot()
    header = snapshot.partition(b"\n")[0]
    forged = sealed(header + b"\n" + pickle.dumps(Trap()))
    with pytest.raises(ValueError, match="allow_pickle=True"):
        envs.restore([forged])
    with pytest.raises(ValueError, match="other backend"):
        make_vec("CartPole-v1").restore([forged], allow_pickle=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good[:-9], "damaged"),
        (lambda good: make_vec("CartPole-v1").snapshot()[0], "other backend"),
        (lambda good: fragile(1).snapshot()[0], "another env"),
    ],
)
def test_a_bad_snapshot_changes_no_env(spoil, message):
    envs = cartpoles(2)
    envs.reset(seed=0)
    earlier = envs.snapshot()
    envs.step([0, 0])
    now = envs.get_attr("state")
    with pytest.raises(ValueError, match=message):
        envs.restore([earlier[0], spoil(earlier[1])], allow_pickle=True)
    assert_same(envs.get_attr("state"), now)
    envs.step([0, 0])


def test_an_env_whose_pickle_loses_its_state_is_refused_by_name():
    with pytest.raises(TypeError, match="ReacherEnv is an EzPickle"):
        make_vec("Reacher-v5", backend="process").snapshot()


@pytest.mark.thorough
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_clone_plays_the_same(clone):
    envs = beside_sync(echo(NESTED)).ours
    envs.reset(seed=0)
    twin, actions = clone(envs), random_actions(envs, 15)
    assert_same(play(twin, actions), play(envs, actions))


@pytest.mark.parametrize("name", ["worker-snapshot-1.bin", "worker-pickle-1.pickle"])
def test_a_stored_version_1(name):
    """Both were taken after reset(seed=42) and a step to the right. Never rewrite them."""
    stored = (STORED / name).read_bytes()
    if name.endswith(".pickle"):
        envs = pickle.loads(stored)
    else:
        envs = cartpoles(1)
        envs.restore([stored], allow_pickle=True)
    pair = SideBySide(envs, gymnasium.make_vec("CartPole-v1", 1, "sync"), 1e-6)
    pair.reference.reset(seed=42)
    pair.reference.step([1])
    for actions in random_actions(envs, 60):
        pair.step(actions)
    assert pair.played.terminations > 0


def test_gymnasiums_normaliser_works():
    pair = SideBySide(
        *map(
            gymnasium.wrappers.vector.NormalizeObservation,
            (cartpoles(), make_vec("CartPole-v1", 4, exact=True)),
        ),
        1e-6,
    )
    assert pair.play(30, seed=0).terminations > 0


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"worker": print}, ValueError, "worker="),
        ({"env_fns": []}, ValueError, "env_fns"),
        ({"env_fns": [Chatty()]}, TypeError, "list of functions"),
        ({"env_fns": [dict]}, TypeError, "env 0: .* not a gymnasium.Env"),
        ({"num_workers": 0}, ValueError, "num_workers"),
        ({"timeout": -1}, ValueError, "timeout"),
        ({"context": "thread"}, ValueError, "context"),
        ({"restart": "no"}, TypeError, "restart"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ProcessVectorEnv(**{"env_fns": [Chatty], "context": "fork", **arguments})


def test_async_vector_envs_positional_arguments():
    envs = ProcessVectorEnv([Chatty] * 3, True, True, "spawn", False, None, "same", "SameStep", 1)
    assert (envs.num_workers, envs.metadata["autoreset_mode"].value) == (1, "SameStep")
