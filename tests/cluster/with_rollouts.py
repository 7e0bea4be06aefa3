"""A policy that travels to the actors, beside the same one played here. test_ray.py runs this."""

import itertools
import os
import pickle
import random
import signal
import threading
import time

import isolation
import numpy as np
import pytest
import ray
from envbatch import Driver, make_vec, wrappers
from envbatch._tools.cli import main
from envbatch.replay import Replay
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from python_envs import DAWDLE, HANG, RAISE, Chatty, Echo, Fragile
from support import assert_same, run_python

isolation.require_isolation()
ON_RAY = {"backend": "ray", "num_workers": 2, "num_threads": 1}
FORK = {"context": "fork"}


class Watched:
    """A driver, and the fields of every step that it has shown."""

    def __init__(self, envs, **arguments):
        self.envs, self.driver, self.steps = envs, Driver(envs, seed=0, **arguments), []
        self.driver.on_step(lambda step: self.steps.append(step.__getstate__()))
        self.run = self.driver.run

    def of_env(self, env, field):
        rows = (step[field][step["env_id"] == env] for step in self.steps)
        return np.concatenate(list(rows)).tolist()


def watched_pair(env_id, num_envs, carry=None, **arguments):
    pair = (make_vec(env_id, num_envs, **arguments, **where) for where in (ON_RAY, {}))
    return [Watched(envs, carry=carry) for envs in pair]


def hashing(choices):
    """A policy whose every action depends on all of that env's observation, and on nothing else."""

    def policy(observations):
        sums = observations.reshape(len(observations), -1).view(np.uint8).sum(axis=1, dtype=int)
        return sums % choices, {"sum": sums}

    return policy


def pid_of(envs, actor):
    return ray.get(envs._actors._handles[actor].__ray_call__.remote(lambda _: os.getpid()))


@pytest.fixture(scope="module")
def carts():
    with make_vec("CartPole-v1", 5, **ON_RAY) as envs:
        yield envs


@pytest.fixture(scope="module")
def fragile():
    vector_kwargs = FORK | {"timeout": 2}
    with make_vec(EnvSpec("Fragile-v0", Fragile), 4, vector_kwargs=vector_kwargs, **ON_RAY) as envs:
        yield envs


def test_callbacks_and_a_replay_see_the_steps_of_a_local_run(mode):
    def recurrent(observations, carry):
        total = carry["total"] + observations[:, 2]
        return (total * 1000).astype(int) % 2, {"total": total}, {"before": carry["total"]}

    carry = {"total": np.arange(5.0)}
    ours, local = watched_pair("CartPole-v1", 5, carry, autoreset_mode=mode, max_episode_steps=14)
    replays = [Replay(each.envs, 2000, seed=0) for each in (ours, local)]
    for each, replay in zip((ours, local), replays, strict=True):
        each.driver.on_step(replay.add)
    for steps, rollout in [(333, 16), (7, None), (1, 1), (0, 5), (400, 1000)]:
        ours.run(recurrent, steps, rollout=rollout)
        local.run(recurrent, steps)
        assert (ours.driver.steps, ours.driver.episodes) == (
            local.driver.steps,
            local.driver.episodes,
        )
        assert ours.envs._phase_names() == local.envs._phase_names()
    assert_same(ours.steps, local.steps)
    assert 5 < sum(step["is_terminal"].sum() for step in ours.steps) < ours.driver.episodes
    assert_same(*(vars(replay.sample(64, n_step=3)) for replay in replays))
    assert ours.envs.snapshot() == local.envs.snapshot()
    ours.envs.close()


@pytest.mark.parametrize(
    "arguments",
    [
        {"autoreset_mode": "SameStep"},
        {"preset": "gymnasium", "life_loss_info": True, "layout": "channels_first"},
        pytest.param({"preset": "deepmind", "layout": "channels_last"}, marks=pytest.mark.slow),
        pytest.param({"preset": "gymnasium", "autoreset_mode": "Disabled"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_games_have_the_same_stacks_and_infos(arguments):
    ours, local = watched_pair("ALE/Breakout-v5", 3, max_num_frames_per_episode=300, **arguments)
    ours.run(hashing(4), 600, rollout=64)
    local.run(hashing(4), 600)
    assert_same(ours.steps, local.steps)
    assert ours.driver.episodes >= 6
    ours.envs.close()


def test_python_envs_with_nested_spaces_and_uneven_infos():
    class Both(Echo, Chatty):
        def step(self, action):
            return *super().step(action)[:4], self._info()

    def make():
        return Both(spaces.Dict(text=spaces.Text(5), image=spaces.Box(0, 255, (2, 2), np.uint8)))

    def policy(observations):
        return observations | {"image": observations["image"] + 1}

    spec = EnvSpec("Both-v0", make, disable_env_checker=True)
    ours, local = watched_pair(spec, 3, autoreset_mode="SameStep", vector_kwargs=FORK)
    ours.run(policy, 150, rollout=20)
    local.run(policy, 150)
    assert_same(ours.steps, local.steps)
    for each in (ours, local):
        each.envs.close()


def test_a_run_by_episodes_ends_with_a_whole_rollout(carts):
    ours, local = Watched(carts), Watched(make_vec("CartPole-v1", 5))
    ours.run(hashing(2), episodes=1, rollout=50)
    local.run(hashing(2), ours.driver.steps)
    assert len(ours.steps) == 50
    assert_same(ours.steps, local.steps)


def test_what_a_callback_changes_reaches_the_next_rollout(carts):
    watched, weights = Watched(carts), np.zeros(1, int)
    watched.driver.on_step(lambda _: weights.fill(len(watched.steps)))
    watched.run(lambda seen: ([0] * len(seen), {"age": weights.repeat(len(seen))}), 30, rollout=2)
    assert [step["extras"]["age"].tolist() for step in watched.steps] == [
        [age] * 5 for age in (0, 0, 2, 2, 4, 4)
    ]


def test_a_scripts_policies_are_as_they_are_now_and_raise_its_own_errors(carts):
    program = f"""
        import functools, envbatch, numpy as np, ray, torch
        ray.init({ray.get_runtime_context().gcs_address!r})
        class Fell(Exception):
            pass
        @functools.cache
        def cached():
            return level
        def function(seen):
            return [0] * len(seen), {{"level": np.full(len(seen), cached())}}
        class Agent(torch.nn.Module):
            def forward(self, seen):
                if level == 3:
                    raise Fell
                return [0], {{"level": self.bias * level * self.scale}}
        agent = Agent()
        agent.bias = torch.nn.Parameter(torch.ones(1), requires_grad=False)
        driver = envbatch.Driver(envbatch.make_vec("CartPole-v1", 1, backend="ray"))
        driver.on_step(lambda step: print(int(step.extras["level"][0])))
        for level in (1, 2):
            Agent.scale = 10 ** level
            agent.bias += 1
            for policy in (function, agent):
                driver.run(policy, 1, rollout=1)
        level, generator = 3, torch.Generator().manual_seed(0)
        try:
            driver.run(agent, 1, rollout=1)
        except Fell:
            print("fell")
        def drawing(seen):
            return [0], {{"level": torch.randint(2**20, (1,), generator=source)}}
        for source in (generator, None):
            for seed in (0, None, 0):
                if seed is not None:
                    (source or torch).manual_seed(seed)
                driver.run(drawing, 1, rollout=1)
            driver.reset()
    """
    printed = run_python(program).split()
    assert printed[:5] == ["1", "20", "2", "600", "fell"]
    for first, second, again in (printed[5:8], printed[8:]):
        assert first == again != second


@pytest.mark.parametrize(
    "make_draw",
    [
        lambda envs: np.random.default_rng(0).random,
        lambda envs: np.random.RandomState(0).random,
        lambda envs: random.Random(0).random,
        lambda envs: np.random.seed(0) or (lambda: np.random.random()),
        lambda envs: random.seed(0) or (lambda: random.random()),
        lambda envs: envs.action_space.seed(0) and None,
    ],
    ids=["Generator", "RandomState", "Random", "numpy", "random", "action_space"],
)
def test_random_numbers_differ_by_actor_and_rollout_and_follow_the_seed(carts, make_draw):
    def draws():
        watched = Watched(carts)
        draw = make_draw(carts) or (lambda: carts.action_space.np_random.random())
        watched.run(
            lambda seen: ([0] * len(seen), {"draw": np.full(len(seen), draw())}), 20, rollout=2
        )
        return [step["extras"]["draw"][env] for step in watched.steps for env in (0, 4)]

    first = draws()
    assert len(set(first)) == 8
    assert draws() == first


def test_a_policy_may_refer_to_the_envs_and_the_driver(carts):
    watched = Watched(carts)
    driver, space = watched.driver, carts.action_space
    driver.on_step(lambda _, unpicklable=threading.Lock(): None)  # noqa: B008

    def policy(_):
        return space.sample(), {
            "seen": np.full((carts.num_envs, 2), [driver.steps, carts.num_envs])
        }

    watched.run(policy, 20, rollout=2)
    assert watched.steps[-1]["extras"]["seen"].tolist() == [[10, 2]] * 2 + [[10, 3]] * 3


def test_what_cannot_travel_is_refused_and_moves_no_env(carts):
    watched, lock = Watched(carts), threading.Lock()
    watched.run(hashing(2), 5, rollout=1)
    before = carts.snapshot()

    class Unloadable:
        def __reduce__(self):
            return __import__, ("a_module_that_the_actors_lack",)

    with pytest.raises(TypeError, match=r"sent to the actors.*_thread.lock"):
        watched.run(lambda _: lock, 5, rollout=1)
    with pytest.raises(ModuleNotFoundError, match="actors_lack"):
        watched.run(Unloadable(), 5, rollout=1)
    with pytest.raises(ValueError, match="rollout must be at least 1"):
        watched.run(hashing(2), 5, rollout=0)
    with pytest.raises(ValueError, match="where NormalizeObservation cannot see them"):
        Driver(wrappers.NormalizeObservation(carts)).run(hashing(2), 5, rollout=1)
    assert carts.snapshot() == before
    watched.run(hashing(2), 5, rollout=1)
    assert not watched.steps[-1]["is_first"].any()


def test_wrong_actions_name_their_cause(carts):
    watched = Watched(carts)
    with pytest.raises(ValueError, match=r"gave 5 actions for [23] observations"):
        watched.run(lambda _: [0] * 5, 5, rollout=1)
    with pytest.raises(ValueError, match="env 4 got action 2"):
        watched.run(lambda seen: range(len(seen)), 5, rollout=1)
    with pytest.raises(ValueError, match=r"extras \['2'\] on one actor, and \['3'\]"):
        watched.run(lambda seen: ([0] * len(seen), {str(len(seen)): seen}), 5, rollout=1)
    watched.run(hashing(2), 5, rollout=1)
    assert watched.steps[-1]["is_first"].tolist() == [True] * 5


def test_no_step_is_lost_when_a_policy_or_a_callback_raises(carts):
    ours, local = Watched(carts), Watched(make_vec("CartPole-v1", 5))
    sound, calls = hashing(2), itertools.count()

    def failing(observations):
        if len(observations) == 3 and next(calls) == 4:
            raise ZeroDivisionError("the network")
        return sound(observations)

    with pytest.raises(ZeroDivisionError, match="the network") as raised:
        ours.run(failing, 1000, rollout=9)
    assert "in failing" in str(raised.value.__cause__)
    assert [len(ours.of_env(env, "reward")) for env in range(5)] == [9, 9, 4, 4, 4]

    @ours.driver.on_step
    def interrupt(_):
        if len(ours.steps) == 15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ours.run(sound, 1000, rollout=30)
    assert len(ours.steps) == 15
    ours.run(sound, 200)
    local.run(sound, 500)
    for env, field in itertools.product(range(5), ["observation", "action", "is_first"]):
        assert (seen := ours.of_env(env, field)) == local.of_env(env, field)[: len(seen)]
        assert len(seen) > 35


def test_a_callback_that_writes_into_a_stack_spoils_no_later_one():
    ours, local = watched_pair("ALE/Pong-v5", 2)
    for each, rollout in ((ours, 8), (local, None)):
        each.driver.on_step(lambda step: step.observation.fill(0))
        each.driver.on_step(lambda step, each=each: each.steps.append(step.next_observation.copy()))
        each.driver.on_step(lambda step: step.next_observation.fill(1))
        each.run(lambda seen: [2] * len(seen), 32, rollout=rollout)
    assert_same(ours.steps[1::2], local.steps[1::2])
    ours.envs.close()


def acting(action, from_step):
    """Fragile envs count their steps. The last env of each actor is given this action."""

    def policy(observations):
        actions = np.zeros(len(observations), int)
        actions[-1] = action * (observations[-1] >= from_step)
        return actions

    return policy


def test_an_envs_error_comes_after_the_steps_before_it(fragile):
    watched = Watched(fragile)
    with pytest.raises(ZeroDivisionError, match=r"^env [13]: the cart"):
        watched.run(acting(RAISE, 3), 100, rollout=10)
    assert [3] in [watched.of_env(env, "next_observation")[-1:] for env in (1, 3)]
    with pytest.raises(RuntimeError, match="reset"):
        fragile.step([0] * 4)
    watched.run(acting(0, 0), 4, rollout=10)
    assert watched.steps[-1]["next_observation"].tolist() == [1] * 4


def test_the_timeout_bounds_a_step_and_not_a_rollout(fragile):
    watched = Watched(fragile)
    watched.run(acting(DAWDLE, 0), 4 * 8, rollout=8)
    assert watched.of_env(3, "next_observation") == list(range(1, 9))
    start = time.monotonic()
    with pytest.raises(TimeoutError, match="passed the timeout of 2 s"):
        watched.run(acting(HANG, 0), 4000, rollout=1000)
    assert time.monotonic() - start < 20
    watched.run(acting(0, 0), 4, rollout=1)
    assert watched.steps[-1]["is_first"].all()


def test_ctrl_c_leaves_little_running(fragile):
    def meddle():
        with pytest.raises(RuntimeError, match="Another thread"):
            fragile.reset()
        os.kill(os.getpid(), signal.SIGINT)

    watched = Watched(fragile)
    watched.run(acting(0, 0), 4, rollout=1)
    threading.Timer(2.5, meddle).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        watched.run(acting(DAWDLE, 0), 4000, rollout=1000)
    watched.run(acting(0, 0), 400, rollout=100)
    assert time.monotonic() - start < 20
    counts = watched.of_env(0, "next_observation")
    again = counts.index(1, 1)
    assert again > 1
    assert counts == [*range(1, again + 1), *range(1, len(counts) - again + 1)]


@pytest.mark.parametrize("restart", [False, True])
def test_an_actor_dies_in_a_rollout(restart):
    envs = make_vec("Pendulum-v1", 3, vector_kwargs={"restart": restart}, **ON_RAY)
    ours, local = Watched(envs), Watched(make_vec("Pendulum-v1", 3))
    doomed, calls = pid_of(envs, 1), itertools.count()

    def policy(observations):
        if os.getpid() == doomed and (call := next(calls)) >= 2:
            # The third step ends a piece, which is then safe.
            time.sleep(1.1) if call == 2 else os.kill(doomed, signal.SIGKILL)
        return observations[:, :1]

    local.run(policy, 30)
    if restart:
        ours.run(policy, 28, rollout=10)
        assert ours.of_env(0, "observation") == local.of_env(0, "observation")
        assert ours.of_env(2, "is_last") == [False] * 3 + [True] + [False] * 5
        assert ours.steps[3]["info"]["restarted"].tolist() == [False, True, True]
        assert ours.of_env(2, "next_observation")[3] == local.of_env(2, "next_observation")[2]
        assert ours.of_env(2, "is_first")[4]
    else:
        with pytest.raises(RuntimeError, match="actor of envs 1, 2 was lost"):
            ours.run(policy, 30, rollout=10)
        assert ours.of_env(0, "observation") == local.of_env(0, "observation")
        assert ours.of_env(2, "observation") == local.of_env(2, "observation")[:3]
        ours.run(policy, 3, rollout=10)
        assert ours.steps[-1]["is_first"].tolist() == [True] * 3
    envs.close()
    with pytest.raises(RuntimeError, match="closed"):
        ours.run(policy, 3, rollout=10)


@pytest.mark.slow
def test_the_benchmark(capsys):
    main(["bench", "--suite", "rollouts", "--rounds", "1", "--seconds", "0.01"])
    assert "local-driver" in capsys.readouterr().out


def test_unseen_steps_outlast_a_pickle_and_ray_itself():
    ours, local = watched_pair("ALE/Pong-v5", 2)
    ours.driver.on_step(lambda _: 1 / (len(ours.steps) - 1))
    with pytest.raises(ZeroDivisionError):
        ours.run(hashing(6), 1000, rollout=400)
    assert pickle.loads(pickle.dumps(ours.driver._unseen))
    ray.shutdown()
    with pytest.raises(RuntimeError, match="shut down"):
        ours.run(hashing(6), 1000, rollout=400)
    local.run(hashing(6), 800)
    assert_same(ours.steps, local.steps)
