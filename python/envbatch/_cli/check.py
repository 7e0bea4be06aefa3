"""`envbatch check`."""

import itertools
import sys

from gymnasium.vector import AutoresetMode

from envbatch import _compare
from envbatch._ids import find_spec
from envbatch._inputs import one_of, whole_number


def check(
    env_id: str,
    /,
    num_envs: int = 16,
    steps: int = 1000,
    seed: int = 0,
    autoreset_mode: str | None = None,
) -> None:
    """Play random actions beside Gymnasium and report any difference.

    Args:
        env_id: The env to check.
        num_envs: How many envs each side steps.
        steps: How many times they step, for each autoreset mode and accuracy.
        seed: Seeds the envs and the actions.
        autoreset_mode: NextStep, SameStep or Disabled. All three by default.
    """
    env_id = find_spec(env_id).id
    whole_number("--steps", steps, 1)
    whole_number("--seed", seed, 0)
    modes = {mode.value: mode for mode in AutoresetMode}
    chosen = (
        [one_of("--autoreset-mode", autoreset_mode, modes)] if autoreset_mode else [*modes.values()]
    )

    print(f"{env_id}: {num_envs:,} envs for {steps:,} steps beside Gymnasium's SyncVectorEnv")
    differences = 0
    for mode, exact in itertools.product(chosen, (False, True)):
        try:
            played = _compare.check(env_id, num_envs, mode, exact=exact, steps=steps, seed=seed)
            episodes = played.terminations + played.truncations
            verdict = f"match: {episodes:,} endings, largest error {played.largest_error:.1e}"
        except _compare.DifferenceError as difference:
            differences += 1
            verdict = f"DIFFERENT: {difference}"
        print(f"  {mode.value}  {'exact  ' if exact else 'default'}  {verdict}", flush=True)

    if differences:
        sys.exit("The results differ from Gymnasium's.")
    print("The results match Gymnasium's.")
