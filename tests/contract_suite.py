"""The contract, as tests that take a `case`. Every family's sample ids get them on every backend.

contract/test_contract.py runs them on the thread pool and on workers, and cluster/ on Ray.
"""

import contextlib
import copy
import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest
from envbatch import make_vec
from envbatch._backends.process.options import can_fork
from envbatch._families import FAMILIES, OTHERS, family_of
from envbatch._make.ids import find_spec
from envbatch._tools.check.pairs import pair_for
from envbatch._vector.selection import NO_ENV
from envbatch._vector.space_tree import SpaceTree, holds_arrays
from gymnasium import error
from support import assert_same, random_actions

SAMPLE_IDS = [env_id for family in FAMILIES for env_id in family.sample_ids]
BACKENDS = {
    "native": {"backend": "native"},
    "process": {"backend": "process", "num_workers": 2},
    # A wrapper makes them single envs.
    "lifted": {"backend": "native", "wrappers": [gymnasium.wrappers.OrderEnforcing]},
    "ray": {"backend": "ray", "num_workers": 2, "num_threads": 1},
}
SIZE, LIMIT, STEPS = 3, 4, 11


@dataclasses.dataclass
class Case:
    env_id: str
    backend: str
    # On top of the backend's arguments.
    extra: dict = dataclasses.field(default_factory=dict)

    def arguments(self, given):
        arguments = {**given, **BACKENDS[self.backend], **self.extra}
        if self.backend == "process" and can_fork():  # forks start in a hundredth of the time
            arguments["vector_kwargs"] = {**given.get("vector_kwargs", {}), "context": "fork"}
        return arguments

    def make(self, **given):
        given = {**family_of(find_spec(self.env_id)).sample_arguments, **given}
        return make_vec(self.env_id, SIZE, max_episode_steps=LIMIT, **self.arguments(given))


def test_it_equals_its_reference(case, mode):
    spec = find_spec(case.env_id)
    family = OTHERS if case.backend in ("process", "lifted") else family_of(spec)
    for comparison in family.comparisons(spec, mode):
        ours = case.arguments(comparison.ours)
        # An id's own vector env may have no time limit.
        limit = {"max_episode_steps": LIMIT} if "vector_kwargs" in comparison.reference else {}
        own = {**family_of(spec).sample_arguments, **limit}
        pair = pair_for(spec, SIZE, dataclasses.replace(comparison, ours=ours), **own)
        with contextlib.closing(pair):
            played = pair.play(STEPS, seed=1)
            assert pair.ours.backend == BACKENDS[case.backend]["backend"]
        assert played.terminations + played.truncations >= 2 * SIZE * len(limit)


def scribble(value):
    if isinstance(value, dict | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            scribble(part)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        scribble(tuple(value))
    elif isinstance(value, np.ndarray):
        value[...] = 1


def by_step(envs, actions):
    return envs.step(actions)


def by_send(envs, actions):
    envs.send(actions := actions.copy())
    actions[...] = 0
    return envs.recv()


def by_buffers(envs, actions):
    result = envs.step(actions, out=(buffers := envs.allocate()))
    assert all(mine is given for mine, given in zip(result, buffers, strict=False))
    return result


def by_strided_buffers(envs, actions):
    tree, (observations, *outcomes) = SpaceTree(envs.single_observation_space), envs.allocate()
    *leaves, rewards, terminated, truncated = (
        np.repeat(array, 2, axis=0)[::2] for array in (*tree.flatten(observations, ""), *outcomes)
    )
    return envs.step(actions, out=(tree.nest(leaves), rewards, terminated, truncated))


def journey(envs, route):
    """Every result, from a caller that ruins its arrays and resets some envs by hand."""
    results = []

    def keep(result):
        results.append(copy.deepcopy(result))
        for key in ("env_id", "_env_id"):
            results[-1][-1].pop(key, None)
        scribble(result)

    if route is by_send:
        envs.async_reset(seed=0)
        keep(envs.recv()[::4])
    else:
        keep(envs.reset(seed=0))
    for step, actions in enumerate(random_actions(envs, STEPS)):
        keep(route(envs, actions))
        mask = np.arange(SIZE) == step - 1
        if envs.autoreset_mode.value == "Disabled":
            mask |= results[-1][2] | results[-1][3]
        if mask.any():
            keep(envs.reset(options={"reset_mask": mask}))
    return results


def test_every_route_gives_the_same_results(case, mode):
    with case.make(autoreset_mode=mode) as envs, case.make(autoreset_mode=mode, copy=False) as lean:
        expected, routes = journey(envs, by_step), [by_step, by_send]
        if all(map(holds_arrays, SpaceTree(envs.single_observation_space).leaves)):
            routes += [by_buffers, by_strided_buffers]
        for route in routes:
            assert_same(journey(envs, route), expected)
            assert_same(journey(lean, route), expected)
    assert sum(len(result) == 5 and (result[2] | result[3]).any() for result in expected) >= 2


def test_a_pool_that_has_none_of_a_masks_envs_only_shows_its_observations(case):
    """As Ray's actors are asked to, when the mask falls on another actor."""
    if case.backend == "ray":
        pytest.skip("only an actor's own pool is asked that")
    with case.make() as envs:
        observations = copy.deepcopy(envs.reset(seed=0)[0])
        assert_same(envs.reset(options={"reset_mask": NO_ENV})[0], observations)


def test_snapshots_and_pickles_carry_on(case):
    with case.make() as envs:
        envs.reset(seed=0)
        first, *later = random_actions(envs, STEPS)
        envs.step(first)
        with contextlib.closing(gymnasium.make(case.env_id)) as single:
            keeps_no_state = isinstance(single.unwrapped, gymnasium.utils.EzPickle)
        # With fast physics, workers have our single envs, which do keep theirs.
        if case.backend == "process" and keeps_no_state and not case.extra:
            with pytest.raises(TypeError, match="is an EzPickle") as refusal:
                envs.snapshot([2])
            assert refusal.value.env_index == 2
            return
        snapshots, twin = envs.snapshot(), pickle.loads(pickle.dumps(envs))
        expected = [envs.step(actions) for actions in later]
        with pytest.raises(ValueError, match="Snapshot 2 is damaged"):
            envs.restore([*snapshots[:2], snapshots[2][:-1]], allow_pickle=True)
        envs.restore(snapshots, allow_pickle=True)
        with twin:
            for each in (envs, twin):
                assert_same([each.step(actions) for actions in later], expected)


@contextlib.contextmanager
def raises_both(built_in, gymnasiums, message, env_index=None):
    with pytest.raises(built_in, match=message) as caught:
        yield
    for each in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(each, gymnasiums) and str(each) == str(caught.value)
        assert getattr(each, "env_index", None) == env_index


def test_misuse_raises_gymnasiums_errors_and_moves_no_env(case):
    with case.make(autoreset_mode="Disabled") as envs:
        actions = random_actions(envs, 1)[0]
        with raises_both(RuntimeError, error.ResetNeeded, "env 0 has not been reset", 0):
            envs.step(actions)
        with raises_both(ValueError, error.Error, "seed must be at least 0"):
            envs.reset(seed=-5)
        envs.reset(seed=0)
        expected = envs.step(actions)
        held = copy.deepcopy(expected)

        envs.reset(seed=0)
        with raises_both(RuntimeError, error.NoAsyncCallError, "nothing to wait for"):
            envs.recv()
        wrong = actions.astype(float)
        wrong[2] = np.nan
        with raises_both(ValueError, error.InvalidAction, "env 2 got action", 2):
            envs.step(wrong)
        with pytest.raises(ValueError, match="names env 1 more than once"):
            envs.send(actions[:2], [1, 1])
        assert_same(envs.step(actions), expected)

        envs.reset(seed=0)
        envs.send(actions[2:], [2])
        with raises_both(RuntimeError, error.AlreadyPendingCallError, "env 2 has a result", 2):
            envs.step(actions)
        result = envs.recv()
        while not (result[2] | result[3]).any():
            envs.send(actions[2:], [2])
            result = envs.recv()
        with raises_both(RuntimeError, AssertionError, "env 2 has ended", 2):
            envs.step(actions)
    for call in (envs.reset, envs.recv, envs.snapshot, envs.render, lambda: envs.step(actions)):
        with raises_both(RuntimeError, error.ClosedEnvironmentError, "closed"):
            call()
    assert_same(expected, held)


__all__ = [name for name in dir() if name.startswith("test_")]
