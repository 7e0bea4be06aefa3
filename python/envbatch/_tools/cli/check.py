"""`envbatch check`."""

import contextlib
import sys
from pathlib import Path

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from envbatch._families import family_of
from envbatch._make.ids import find_spec
from envbatch._support.inputs import one_of, whole_number
from envbatch._support.physics import precision_in
from envbatch._tools.check import alone, one_step
from envbatch._tools.check.compare import DifferenceError
from envbatch._tools.check.pairs import pair_for
from envbatch._tools.cli.env_flags import require_fast_physics
from envbatch._tools.policies import Policy, policy_in
from envbatch._vector.settings import AUTORESET_MODES


def check(
    env_id: str,
    /,
    num_envs: int | None = None,
    steps: int = 1000,
    seed: int = 0,
    autoreset_mode: str | None = None,
    physics: str | None = None,
    precision: str | None = None,
    agent: Path | None = None,
) -> None:
    """Play random actions beside Gymnasium and report any difference.

    An env of your own is first checked by itself: its spaces, and that a seed fixes its episodes.
    With fast physics, which drifts, Gymnasium takes each step from our state.

    Args:
        env_id: The env to check, or module:id.
        num_envs: How many envs each side steps. 16 of classic control or toy text, and 2 of others.
        steps: How many times they step, for each autoreset mode and accuracy or preset.
        seed: Seeds the envs and the actions.
        autoreset_mode: NextStep, SameStep or Disabled. All three by default.
        physics: reference, or fast for our own engine under MuJoCo's tasks.
        precision: Of fast physics: float64, the default, or float32.
        agent: With fast physics, a folder from `envbatch train` whose agent plays too.
    """
    spec = find_spec(env_id)
    family = family_of(spec)
    if num_envs is None:
        num_envs = family.envs_to_check
    whole_number("--steps", steps, 1)
    whole_number("--seed", seed, 0)
    if fast := precision_in({"physics": physics, "precision": precision}):
        if autoreset_mode:
            raise ValueError("--autoreset-mode has no say in single steps of fast physics.")
        return _check_fast(spec, fast, agent, num_envs, steps, seed)
    if agent is not None:
        raise ValueError("--agent is for --physics fast.")
    chosen = list(AutoresetMode)
    if autoreset_mode:
        chosen = [one_of("--autoreset-mode", autoreset_mode, AUTORESET_MODES)]

    print(f"{spec.id}: {num_envs:,} envs for {steps:,} steps beside Gymnasium")
    if family.is_users_own:
        _check_alone(spec, steps, seed)
    differences = 0
    for mode in chosen:
        for comparison in family.comparisons(spec, mode):
            try:
                with (
                    family.quiet_reference(),
                    contextlib.closing(pair_for(spec.id, num_envs, comparison)) as pair,
                ):
                    played = pair.play(steps, seed, comparison.horizon)
                episodes = played.terminations + played.truncations
                verdict = f"match: {episodes:,} endings, largest error {played.largest_error:.2g}"
            except DifferenceError as difference:
                differences += 1
                verdict = f"DIFFERENT: {difference}"
            print(f"  {mode.value}  {comparison.name:7}  {verdict}", flush=True)

    if differences:
        sys.exit("The results differ from Gymnasium's.")
    print("The results match Gymnasium's.")


def _check_fast(
    spec: EnvSpec, precision: str, agent: Path | None, num_envs: int, steps: int, seed: int
) -> None:
    require_fast_physics(spec)
    policies: dict[str, Policy | None] = {"random": None}
    if agent is not None:
        policies["trained"] = policy_in(agent)
    print(f"{spec.id}: {num_envs:,} envs for {steps:,} steps of fast physics in {precision}")
    print("The error of one step from Gymnasium's state, with MuJoCo's solver run to the end:")
    bound, is_within = one_step.BOUNDS[precision], True
    for name, policy in policies.items():
        errors = one_step.errors_of(spec, precision, policy, num_envs, steps, seed)
        median, high, largest = np.quantile(errors, [0.5, 0.99, 1], method="higher")
        is_within &= high < bound
        print(
            f"  {name:7}  median {median:.2g}, 99th percentile {high:.2g}, largest {largest:.2g}",
            flush=True,
        )
    if not is_within:
        sys.exit(f"The 99th percentile is not under {bound:g}.")
    print(f"The 99th percentile is under {bound:g}.")


def _check_alone(spec: EnvSpec, steps: int, seed: int) -> None:
    for name, run in (("spaces", alone.check_spaces), ("seeding", alone.check_determinism)):
        try:
            run(spec, steps, seed)
        except DifferenceError as flaw:
            print(f"  {name:17}  WRONG: {flaw}")
            sys.exit(f"{spec.id} has a flaw, so it cannot be compared.")
        print(f"  {name:17}  right", flush=True)
