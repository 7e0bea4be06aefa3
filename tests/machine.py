"""Random orders of calls on a backend, beside one of Gymnasium's own envs for each of its envs."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import settings, stateful
from hypothesis import strategies as some

SIZE, BATCH, LIMIT = 5, 2, 4
SUBSETS = some.lists(some.integers(0, SIZE - 1), min_size=1, unique=True)
SEEDS = some.integers(0, 2**30)
# For each id, an attribute that snapshots hold, and some values of it.
ATTRIBUTES = {
    "CartPole-v1": ("force_mag", [5.0, 10.0, 300.0]),
    "ALE/Breakout-v5": None,
    "InvertedPendulum-v5": None,
}


class Twin:
    """One env of the reference, and the autoreset rules as Gymnasium states them."""

    def __init__(self, env_id, mode):
        self.env_id, self.mode = env_id, mode
        self.env = gymnasium.make(env_id, max_episode_steps=LIMIT, disable_env_checker=True)
        self.has_ended, self.history, self.observation = False, [], None

    def reset(self, seed):
        # A seeded reset forgets all but attributes, so the calls since then can stand for a state.
        kept = self.history if seed is None else [each for each in self.history if each[0] == "set"]
        self.history = [*kept, ("reset", seed)]
        self.observation, self.has_ended = self.env.reset(seed=seed)[0], False
        return self.observation, 0.0, False, False, None

    def step(self, action):
        if self.has_ended:
            return self.reset(None)
        self.history.append(("step", action))
        self.observation, reward, terminated, truncated, _ = self.env.step(action)
        self.has_ended, final = terminated or truncated, None
        if self.has_ended and self.mode is AutoresetMode.SAME_STEP:
            final, self.observation = copy.copy(self.observation), self.env.reset()[0]
            self.has_ended = False
        return self.observation, reward, terminated, truncated, final

    def set(self, value):
        self.history.append(("set", value))
        setattr(self.env.unwrapped, ATTRIBUTES[self.env_id][0], value)

    def replay(self, history):
        self.history = []
        for name, argument in history:
            getattr(self, name)(argument)


def check_random_calls(make, env_id, mode, examples=12):
    """`make` takes `make_vec`'s keywords. One batch serves every example, since reset must do."""
    envs = make(
        num_envs=SIZE, batch_size=BATCH, autoreset_mode=mode, exact=True, max_episode_steps=LIMIT
    )
    twins = [Twin(env_id, mode) for _ in range(SIZE)]
    attribute, everyone, called = ATTRIBUTES[env_id], list(range(SIZE)), set()

    def close_to(ours, expected):
        np.testing.assert_allclose(ours, expected, rtol=1e-6, atol=1e-6)

    def check(result, expected):
        *columns, info = result
        for row, (*values, final) in enumerate(expected):
            for column, value in zip(columns, values, strict=True):
                close_to(column[row], value)
            assert ("final_obs" in info and info["_final_obs"][row]) == (final is not None)
            if final is not None:
                close_to(info["final_obs"][row], final)

    def actions_from(seed):
        envs.action_space.seed(seed)
        return envs.action_space.sample()

    class Machine(stateful.RuleBasedStateMachine):
        @stateful.initialize(seed=SEEDS)
        def begin(self, seed):
            self.saved = []
            self.reset(seed, None)
            if attribute:
                self.set_attr([attribute[1][1]] * SIZE)
            self.reset(seed, None)

        def is_refused(self, ids, call, steps=False):
            is_stuck = (
                steps
                and mode is AutoresetMode.DISABLED
                and any(twins[env].has_ended for env in ids)
            )
            if refused := bool(self.in_flight.keys() & ids) or is_stuck:
                with pytest.raises(RuntimeError, match=r"recv\(\)|reset"):
                    call()
            return refused

        @stateful.rule(seed=some.none() | SEEDS, ids=some.none() | SUBSETS)
        def reset(self, seed, ids):
            options = ids and {"reset_mask": np.isin(everyone, ids)}
            observations, _ = envs.reset(seed=seed, options=options)
            self.in_flight = {}
            for env in ids or everyone:
                twins[env].reset(None if seed is None else seed + env)
            for env in everyone:
                close_to(observations[env], twins[env].observation)

        @stateful.rule(seed=SEEDS)
        def async_reset(self, seed):
            envs.async_reset(seed=seed)
            self.in_flight = {env: twins[env].reset(seed + env) for env in everyone}

        @stateful.rule(seed=SEEDS, repeats=some.integers(1, LIMIT), buffered=some.booleans())
        def step(self, seed, repeats, buffered):
            for actions in map(actions_from, range(seed, seed + repeats)):
                if not self.is_refused(everyone, lambda each=actions: envs.step(each), steps=True):
                    result = envs.step(actions, out=envs.allocate() if buffered else None)
                    check(
                        result, [twin.step(each) for twin, each in zip(twins, actions, strict=True)]
                    )
                    called.add("step")

        @stateful.rule(seed=SEEDS, ids=SUBSETS)
        def send(self, seed, ids):
            actions = actions_from(seed)
            if not self.is_refused(ids, lambda: envs.send(actions[ids], ids), steps=True):
                envs.send(actions[ids], ids)
                self.in_flight |= {env: twins[env].step(actions[env]) for env in ids}
                called.add("send")

        @stateful.rule(times=some.integers(1, 3))
        def recv(self, times):
            for _ in range(times):
                if not self.in_flight:
                    with pytest.raises(RuntimeError, match="nothing to wait for"):
                        envs.recv()
                    return
                result = envs.recv()
                ids = result[-1]["env_id"]
                assert len(ids) == min(BATCH, len(self.in_flight))
                check(result, [self.in_flight.pop(env) for env in ids])

        @stateful.rule(ids=SUBSETS)
        def snapshot(self, ids):
            if not self.is_refused(ids, lambda: envs.snapshot(ids)):
                histories = [list(twins[env].history) for env in ids]
                self.saved += zip(envs.snapshot(ids), histories, strict=True)

        @stateful.precondition(lambda self: self.saved)
        @stateful.rule(ids=SUBSETS, first=SEEDS)
        def restore(self, ids, first):
            chosen = [self.saved[(first + env) % len(self.saved)] for env in ids]

            def restore():
                envs.restore([snapshot for snapshot, _ in chosen], ids, allow_pickle=True)

            if not self.is_refused(ids, restore):
                restore()
                for env, (_, history) in zip(ids, chosen, strict=True):
                    twins[env].replay(history)
                called.add("restore")

        @stateful.precondition(lambda self: attribute)
        @stateful.rule(
            values=some.lists(
                some.sampled_from(attribute[1] if attribute else [0]), min_size=SIZE, max_size=SIZE
            )
        )
        def set_attr(self, values):
            if not self.is_refused(everyone, lambda: envs.set_attr(attribute[0], values)):
                envs.set_attr(attribute[0], values)
                for twin, value in zip(twins, values, strict=True):
                    twin.set(value)
                assert list(envs.get_attr(attribute[0])) == values

    with envs:
        limits = settings(max_examples=examples, stateful_step_count=40)
        stateful.run_state_machine_as_test(Machine, settings=limits)
    assert called == {"step", "send", "restore"}
    envs.close()
    for call in (envs.reset, envs.recv, envs.snapshot, lambda: envs.step(actions_from(0))):
        with pytest.raises(RuntimeError, match="closed"):
            call()
