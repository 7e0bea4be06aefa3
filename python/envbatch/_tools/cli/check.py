"""`envbatch check`."""

import contextlib
import sys

from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from envbatch._families import family_of
from envbatch._make.ids import find_spec
from envbatch._support.inputs import one_of, whole_number
from envbatch._tools.check import alone
from envbatch._tools.check.compare import DifferenceError
from envbatch._tools.check.pairs import pair_for
from envbatch._vector.settings import AUTORESET_MODES


def check(
    env_id: str,
    /,
    num_envs: int | None = None,
    steps: int = 1000,
    seed: int = 0,
    autoreset_mode: str | None = None,
) -> None:
    """Play random actions beside Gymnasium and report any difference.

    An env of your own is first checked by itself: its spaces, and that a seed fixes its episodes.

    Args:
        env_id: The env to check, or module:id.
        num_envs: How many envs each side steps. 16 of classic control or toy text, and 2 of others.
        steps: How many times they step, for each autoreset mode and accuracy or preset.
        seed: Seeds the envs and the actions.
        autoreset_mode: NextStep, SameStep or Disabled. All three by default.
    """
    spec = find_spec(env_id)
    family = family_of(spec)
    if num_envs is None:
        num_envs = family.envs_to_check
    whole_number("--steps", steps, 1)
    whole_number("--seed", seed, 0)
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


def _check_alone(spec: EnvSpec, steps: int, seed: int) -> None:
    for name, run in (("spaces", alone.check_spaces), ("seeding", alone.check_determinism)):
        try:
            run(spec, steps, seed)
        except DifferenceError as flaw:
            print(f"  {name:17}  WRONG: {flaw}")
            sys.exit(f"{spec.id} has a flaw, so it cannot be compared.")
        print(f"  {name:17}  right", flush=True)
