"""`to_jax` beside the NumPy interface. test_jax.py runs this file."""

import contextlib
import doctest
import gc
import os
import pickle
import re
import runpy
import threading
import weakref
from pathlib import Path

import envbatch
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from contract_suite import SAMPLE_IDS, SIZE, STEPS, Case
from envbatch import make_vec
from envbatch._families import FAMILIES, box2d, dm_control, family_of
from envbatch._make.ids import find_spec
from envbatch._vector.space_tree import SpaceTree, holds_arrays
from envbatch.adapters import to_jax
from envbatch.adapters._info_paths import columns_of
from envbatch.adapters._jax import port
from envbatch.wrappers._finals import read_finals
from gymnasium import wrappers
from support import Counter, random_actions, run_python
from workshop import Workshop

ROOT = Path(__file__).parents[2]
RESET_IN_PYTHON = (box2d.FAMILY, dm_control.FAMILY)
MODES = ("NextStep", "SameStep")
# The oldest JAX raises the second from a program that has run before.
FAILURE = (jax.errors.JaxRuntimeError, ValueError)
pytestmark = pytest.mark.filterwarnings(
    "error:.*(compiled program|slower callback|will be truncated)"
)


def in_jax(array):
    return np.asarray(array).astype(jax.dtypes.canonicalize_dtype(np.asarray(array).dtype))


def assert_observed(space, ours, expected, rows=slice(None)):
    tree = SpaceTree(space)
    parts = zip(tree.leaves, tree.flatten(ours, ""), tree.flatten(expected, ""), strict=True)
    for leaf, mine, theirs in parts:
        if holds_arrays(leaf):
            np.testing.assert_array_equal(np.asarray(mine)[rows], in_jax(theirs), strict=True)
        else:
            assert mine is None


def assert_reported(ours, expected):
    """Every number that the NumPy interface has, in the same rows, and zeros in all others."""
    ours, expected = (
        dict(columns_of({key: each for key, each in info.items() if "final_" not in key}))
        for info in (ours, expected)
    )
    assert {path for path, (x, _) in expected.items() if x.dtype.kind in "biuf"} <= ours.keys()
    for path, (values, mask) in ours.items():
        column, rows = expected.get(path, (np.zeros_like(values), slice(0)))
        wanted = np.zeros(len(mask), bool)
        wanted[rows] = True
        assert mask.tolist() == wanted.tolist(), path
        assert not values[~mask].any()
        if path[-1] != "t":
            column = column[mask].astype(float) if column.dtype == object else column[mask]
            np.testing.assert_array_equal(values[mask], in_jax(column), str(path))


def scanned(envs, actions, seed=1):
    @jax.jit
    def play(actions):
        def step(state, batch):
            state, *result = envs.step(state, batch)
            return state, result

        state, first = envs.reset(seed)
        return first, jax.lax.scan(step, state, actions)[1]

    return jax.device_get(play(jax.tree.map(lambda *rows: np.stack(rows), *actions)))


def compare(make, steps=STEPS, **arguments):
    """Gives the number of native steps, and the last info."""
    with to_jax(make(), **arguments) as envs, contextlib.closing(make()) as twin:
        actions = jax.tree.map(in_jax, random_actions(twin, steps))
        space = twin.single_observation_space
        first, results = scanned(envs, actions)
        assert_observed(space, first, twin.reset(seed=1)[0])
        endings = 0
        for step, batch in enumerate(actions):
            observations, *outcomes, info = jax.tree.map(lambda x, at=step: x[at], results)
            expected = twin.step(batch)
            assert_observed(space, observations, expected[0])
            for mine, theirs in zip(outcomes, expected[1:4], strict=True):
                np.testing.assert_array_equal(mine, in_jax(theirs), strict=True)
            assert_reported(info, expected[4])
            endings += (ended := expected[2] | expected[3]).sum()
            assert ("final_obs" in info) == (twin.metadata["autoreset_mode"].value == "SameStep")
            if "final_obs" in info:
                assert info["_final_obs"].tolist() == ended.tolist()
                rows, finals = read_finals(space, expected)
                if ended.any():
                    assert_observed(space, info["final_obs"], finals, rows)
                for pair in zip(
                    *map(jax.tree.leaves, (info["final_obs"], observations)), strict=True
                ):
                    np.testing.assert_array_equal(pair[0][~ended], pair[1][~ended])
                # ale-py's layout has no final info.
                if "env_id" not in expected[4]:
                    assert_reported(info["final_info"], expected[4].get("final_info", {}))
        assert endings
        return envs.native_steps, info


def cases():
    firsts = [family.sample_ids[0] for family in FAMILIES if family.sample_ids]
    for env_id in SAMPLE_IDS:
        for index, backend in enumerate(("native", "lifted", "process")):
            for turn, mode in enumerate(MODES):
                is_quick = env_id in firsts and (firsts.index(env_id) + index) % 2 == turn
                is_quick &= backend != "process" and (backend == "native" or mode == "SameStep")
                yield pytest.param(env_id, backend, mode, marks=[pytest.mark.slow] * (not is_quick))


@pytest.mark.filterwarnings("ignore:os.fork")
@pytest.mark.parametrize(("env_id", "backend", "autoreset"), list(cases()))
def test_every_family_gives_what_its_numpy_interface_does(env_id, backend, autoreset):
    case = Case(env_id, backend)
    if backend == "process":
        case.arguments = lambda given: {**given, "backend": "process", "num_workers": 1}
    native_steps, _ = compare(lambda: case.make(autoreset_mode=autoreset))
    if backend != "lifted":
        assert native_steps == STEPS * (backend == "native")
    elif family_of(find_spec(env_id)) not in RESET_IN_PYTHON:
        # Gymnasium's checker takes each env's first three, between which a short game resets.
        assert native_steps >= STEPS - 4
    elif autoreset == "NextStep":
        assert native_steps >= STEPS // 3


@pytest.mark.parametrize("autoreset", [MODES[0], pytest.param(MODES[1], marks=pytest.mark.slow)])
def test_fast_physics_and_64_bits(autoreset):
    def make():
        return make_vec(
            "Hopper-v5", SIZE, physics="fast", max_episode_steps=4, autoreset_mode=autoreset
        )

    jax.config.update("jax_enable_x64", True)
    try:
        native_steps, info = compare(make)
    finally:
        jax.config.update("jax_enable_x64", False)
    assert native_steps == STEPS and info["x_position"].dtype == np.float64


@pytest.mark.parametrize("autoreset", MODES)
def test_lifted_wrappers_step_natively_and_keep_their_records(autoreset):
    made = []

    def make_env():
        env = wrappers.RecordEpisodeStatistics(gymnasium.make("Pendulum-v1", max_episode_steps=5))
        made.append(env)
        env = wrappers.NormalizeReward(wrappers.NormalizeObservation(wrappers.ClipAction(env)))
        return wrappers.FrameStackObservation(env, 2)

    def make():
        return envbatch.SyncVectorEnv([make_env] * SIZE, autoreset_mode=autoreset)

    native_steps, info = compare(make, steps=40)
    assert native_steps >= 37 and "episode" in info
    assert len(made[0].return_queue) > 5 and made[0].return_queue == made[SIZE].return_queue


def test_a_lifted_env_may_be_read_and_changed_between_programs():
    def make():
        return envbatch.SyncVectorEnv([lambda: gymnasium.make("CartPole-v1")] * 2)

    envs, twin = to_jax(make()), make()
    state, _ = envs.reset(0)
    twin.reset(seed=0)
    for step in range(12):
        if step == 6:
            envs.env.envs[1].unwrapped.gravity = twin.envs[1].unwrapped.gravity = 1.6
        state, observations, *_ = envs.step(state, [step % 2] * 2)
        assert observations.tolist() == twin.step([step % 2] * 2)[0].tolist()
    assert envs.native_steps >= 8
    assert envs.env.envs[0].unwrapped.state.tolist() == twin.envs[0].unwrapped.state.tolist()


@pytest.mark.parametrize(
    "kind",
    [
        envbatch.SyncVectorEnv,
        lambda *given, **more: envbatch.ProcessVectorEnv(*given, **more, num_workers=1),
        pytest.param(gymnasium.vector.SyncVectorEnv, marks=pytest.mark.slow),
    ],
)
def test_python_envs_go_by_callback(kind):
    native_steps, info = compare(lambda: kind([Workshop] * SIZE, autoreset_mode="SameStep"))
    assert native_steps == 0 and info["load"]["sizes"].shape == (SIZE, 3) and "who" not in info


@pytest.mark.parametrize("autoreset", [pytest.param(MODES[0], marks=pytest.mark.slow), MODES[1]])
def test_vector_wrappers_go_by_callback(autoreset):
    def make():
        envs = make_vec("Taxi-v4", SIZE, max_episode_steps=4, autoreset_mode=autoreset)
        return envbatch.wrappers.RecordEpisodeStatistics(envs)

    assert {"episode", "action_mask"} <= compare(make)[1].keys()


def test_the_way_of_an_accelerator(monkeypatch):
    monkeypatch.setattr(port, "_has_ffi", lambda: False)
    monkeypatch.delattr(jax.ffi, "ffi_call")
    assert compare(lambda: make_vec("CartPole-v1", SIZE, max_episode_steps=4))[0] == STEPS
    envs = to_jax(make_vec("CartPole-v1", 2))
    state, _ = envs.reset(0)
    envs.step(state, [0, 1])
    with pytest.raises(FAILURE, match="not the newest"):
        envs.step(state, [0, 1])


def test_an_example_info_chooses_the_keys():
    envs = to_jax(make_vec("Taxi-v4", 2), example_info={"prob": 0.0})
    assert envs.step(envs.reset(0)[0], [0, 0])[5].keys() == {"prob", "_prob"}
    envs = to_jax(envbatch.SyncVectorEnv([Late] * 2), example_info={"late": 0})
    state, *_, info = envs.step(envs.reset(0)[0], [0, 0])
    assert not info["_late"].any()
    assert envs.step(state, [0, 0])[5]["late"].tolist() == [7, 7]


class Late(Counter):
    value = 7

    def step(self, action):
        if action == 9:
            raise KeyError("no such tool")
        return *super().step(action)[:4], {"late": self.value} if self.count > 1 else {}


def test_a_key_that_comes_late_is_named():
    envs = to_jax(envbatch.SyncVectorEnv([Late]))
    state = envs.step(envs.reset(0)[0], [0])[0]
    with pytest.warns(UserWarning, match=r"info\['late'\] was not in"):
        envs.step(state, [0])


def test_an_integer_is_never_cut_to_32_bits(courier):
    envs = to_jax(envbatch.SyncVectorEnv([Late]), example_info={"late": 0})
    envs.env.envs[0].value = 2**40
    state = envs.step(envs.reset(0)[0], [0])[0]
    with pytest.raises(FAILURE, match="jax_enable_x64"):
        envs.step(state, [0])
    envs = to_jax(make_vec(courier, 16))
    with pytest.raises(FAILURE, match="jax_enable_x64"):
        scanned(envs, random_actions(envs, 5))


def test_seeds():
    envs, twin = to_jax(make_vec("CartPole-v1", 2)), make_vec("CartPole-v1", 2)
    compiled = jax.jit(lambda seed: envs.reset(seed)[1])
    for seed in (2**80, np.int16(3), [5, None], range(2), np.array([4, 9], np.uint32), None):
        assert envs.reset(seed)[1].tolist() == twin.reset(seed=seed)[0].tolist()
    for given, seed in (
        (7, 7),
        (jnp.array([8, 2]), [8, 2]),
        (jax.random.key(5), 5),
        (jax.random.PRNGKey(6), 6),
    ):
        assert compiled(given).tolist() == twin.reset(seed=seed)[0].tolist()
    with pytest.raises(ValueError, match="seed must be at least 0"):
        envs.reset(-1)
    with pytest.raises(FAILURE, match="seed must be at least 0"):
        compiled(-1).block_until_ready()
    with pytest.raises(ValueError, match="not float32"):
        compiled(1.5)


def lifted_cartpoles(env_id, size):
    return envbatch.SyncVectorEnv([lambda: gymnasium.make(env_id)] * size)


def warmed_up(make):
    envs, twin = to_jax(make("CartPole-v1", 2)), make("CartPole-v1", 2)
    state, _ = envs.reset(0)
    twin.reset(seed=0)
    for step in range(4):
        state = envs.step(state, [step % 2] * 2)[0]
        twin.step([step % 2] * 2)
    assert envs.native_steps
    return envs, twin, state


@pytest.mark.parametrize("make", [make_vec, lifted_cartpoles])
def test_a_stale_state_or_a_bad_action_moves_no_env(make):
    assert jax.__version__ == os.environ.get("EXPECTED_JAX", jax.__version__)
    envs, twin, old = warmed_up(make)
    compiled, ones = jax.jit(envs.step), np.ones(2, int)
    state = compiled(old, ones)[0]
    twin.step(ones)
    for stale in (old, jnp.zeros_like(old), warmed_up(make)[2]):
        with pytest.raises(FAILURE, match="not the newest"):
            jax.block_until_ready(compiled(stale, ones))
    for wrong in ([0, 2], [0, -1], [0, 0.5], [0, np.nan]):
        with pytest.raises(FAILURE, match="env 1 got action"):
            jax.block_until_ready(compiled(state, np.array(wrong)))
    with pytest.raises(ValueError, match="env 1 got action 4294967296"):
        envs.step(state, [0, 2**32])
    with pytest.raises(ValueError, match=r"shape \(2,\), but got int32 of shape \(3,\)"):
        compiled(state, np.ones(3, int))
    with pytest.raises(TypeError, match="not a state"):
        envs.step(None, ones)
    assert compiled(state, jnp.ones(2, jnp.bfloat16))[1].tolist() == twin.step(ones)[0].tolist()


@pytest.mark.parametrize("make", [make_vec, lifted_cartpoles])
def test_envs_that_moved_or_closed_outside(make):
    envs, twin, state = warmed_up(make)
    envs.env.step([0, 0])
    with pytest.raises(FAILURE, match="outside JAX"):
        envs.step(state, [0, 0])
    state, observations = envs.reset(3)
    assert observations.tolist() == twin.reset(seed=3)[0].tolist()
    for _ in range(3):
        state = envs.step(state, [0, 0])[0]
    envs.env.close()
    for _ in range(2):
        for call in (lambda: envs.step(state, [0, 0]), envs.reset):
            with pytest.raises(FAILURE, match="closed"):
                call()
        envs.close()


def test_a_state_used_twice_in_one_program():
    envs = to_jax(make_vec("CartPole-v1", 2))

    @jax.jit
    def twice(state):
        return [envs.step(state, jnp.ones(2, int))[1] for _ in range(2)]

    with pytest.raises(FAILURE, match=r"not the newest|at once"):
        jax.block_until_ready(twice(envs.reset(0)[0]))


def test_a_failure_in_an_env_asks_for_a_reset(counter):
    python = to_jax(envbatch.SyncVectorEnv([Late] * 2), example_info={})
    native = to_jax(make_vec(counter, 2))
    native.env.set_attr("fails_at", 1)
    for envs, words in ((python, "KeyError: 'no such tool'"), (native, "the counter failed")):
        state, _ = envs.reset(0)
        with pytest.raises(FAILURE, match=words):
            envs.step(state, [0, 9])
        with pytest.raises(FAILURE, match="reset"):
            envs.step(state, [0, 0])
    assert python.step(python.reset(0)[0], [0, 3])[2].tolist() == [0, 3]


def counting(envs, steps):
    def step(state, _):
        state, observations, *_ = envs.step(state, jnp.zeros(envs.num_envs, int))
        return state, observations

    return jax.jit(lambda state: jax.lax.scan(step, state, length=steps))


def test_native_steps_need_no_gil(counter):
    envs = to_jax(make_vec(counter, 1))
    envs.env.set_attr("step_seconds", 0.002)
    run = counting(envs, 60)
    state = run(envs.reset(0)[0])[0].block_until_ready()
    thread = threading.Thread(target=lambda: jax.block_until_ready(run(state)))
    thread.start()
    while (before := envs.native_steps) == 60:
        pass
    # One call in C, which keeps the GIL.
    sum(range(3_000_000))
    assert envs.native_steps > min(before + 2, 119)
    thread.join()


def test_a_reset_and_a_close_wait_for_the_programs_before_them(counter):
    envs = to_jax(make_vec(counter, 1))
    envs.env.set_attr("step_seconds", 0.001)
    run = counting(envs, 30)
    first = run(envs.reset(0)[0])[1]
    second = run(envs.reset(0)[0])[1]
    envs.close()
    assert first.ravel().tolist() == second.ravel().tolist() == list(range(1, 31))


def test_gradients_pass_around_the_envs():
    envs = to_jax(make_vec("Pendulum-v1", 2))

    def loss(gain):
        def step(carry, _):
            actions = gain * carry[1][:, :1]
            state, observations, rewards, *_ = envs.step(carry[0], actions)
            return (state, observations), (rewards * actions[:, 0]).sum()

        return jax.lax.scan(step, envs.reset(0), length=3)[1].sum()

    value, gradient = jax.jit(jax.value_and_grad(loss))(0.5)
    assert float(gradient) == pytest.approx(float(value) / 0.5, rel=1e-5) and envs.native_steps == 3


def test_envs_that_are_dropped_are_freed():
    envs = to_jax(make_vec("CartPole-v1", 2))
    envs.step(envs.reset(0)[0], [0, 1])
    inner = weakref.ref(envs.env)
    del envs
    jax.clear_caches()
    gc.collect()
    to_jax(make_vec("CartPole-v1", 2)).close()
    gc.collect()
    assert inner() is None


def test_what_is_refused():
    with pytest.raises(ValueError, match="reset themselves"):
        to_jax(make_vec("CartPole-v1", 2, autoreset_mode="Disabled"))
    with pytest.raises(TypeError, match="Pickle their `env`"):
        pickle.dumps(to_jax(make_vec("CartPole-v1", 2)))


@pytest.mark.slow
def test_a_process_ends_while_a_program_is_in_python():
    program = """
        import envbatch, jax, support
        envs = envbatch.adapters.to_jax(envbatch.SyncVectorEnv([support.Counter]))
        def step(state, _):
            return envs.step(state, jax.numpy.zeros(1, int))[0], None
        run = jax.jit(lambda state: jax.lax.scan(step, state, length=10**9))
        import threading, time
        threading.Thread(target=run, args=[envs.reset(0)[0]], daemon=True).start()
        time.sleep(2)
        print("done")
    """
    assert run_python(program) == "done"


def test_the_manual():
    example = doctest.DocTestParser().get_doctest(to_jax.__doc__, {}, "to_jax", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "jax.md").read_text(), re.S):
        exec(code, {})


@pytest.mark.parametrize(
    ("env_id", "steps", "least"),
    [
        ("CartPole-v1", 100_000, 150),
        pytest.param("HalfCheetah-v5", 2_000_000, 1500, marks=pytest.mark.slow),
    ],
)
def test_the_example_learns(env_id, steps, least, monkeypatch):
    monkeypatch.setattr("sys.argv", ["", str(steps), env_id])
    found = runpy.run_path(str(ROOT / "examples" / "ppo_in_jax.py"))
    assert found["score"] > least
    assert found["envs"].native_steps == found["UPDATES"] * found["ROLLOUT"]


@pytest.mark.slow
def test_the_bench(capsys):
    from envbatch._tools.cli import main

    main(["bench", "--suite", "jax", "--rounds", "1", "--seconds", "0.01"])
    assert capsys.readouterr().out.count("envbatch-numpy") == 4
