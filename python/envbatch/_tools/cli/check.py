"""`envbatch check`."""

import contextlib
import sys

from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from envbatch._families import is_built_in, native_ids, usual_backend
from envbatch._families.atari.games import is_atari
from envbatch._families.mujoco.library import without_log_file
from envbatch._families.mujoco.tasks import is_mujoco
from envbatch._make.ids import find_spec
from envbatch._support.inputs import one_of, whole_number
from envbatch._tools.check import alone as _inspect
from envbatch._tools.check import compare
from envbatch._tools.check.compare_atari import ale_pair, raw_pair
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
    if num_envs is None:
        num_envs = 16 if spec.id in native_ids() else 2
    whole_number("--steps", steps, 1)
    whole_number("--seed", seed, 0)
    chosen = list(AutoresetMode)
    if autoreset_mode:
        chosen = [one_of("--autoreset-mode", autoreset_mode, AUTORESET_MODES)]

    print(f"{spec.id}: {num_envs:,} envs for {steps:,} steps beside Gymnasium")
    if not is_built_in(spec):
        _check_alone(spec, steps, seed)
    differences = 0
    for mode in chosen:
        for name in _variants(spec, mode):
            try:
                with without_log_file(is_mujoco(spec)):
                    played = _play(spec, num_envs, mode, name, steps, seed)
                episodes = played.terminations + played.truncations
                verdict = f"match: {episodes:,} endings, largest error {played.largest_error:.2g}"
            except compare.DifferenceError as difference:
                differences += 1
                verdict = f"DIFFERENT: {difference}"
            print(f"  {mode.value}  {name:7}  {verdict}", flush=True)

    if differences:
        sys.exit("The results differ from Gymnasium's.")
    print("The results match Gymnasium's.")


def _check_alone(spec: EnvSpec, steps: int, seed: int) -> None:
    for name, run in (("spaces", _inspect.check_spaces), ("seeding", _inspect.check_determinism)):
        try:
            run(spec, steps, seed)
        except compare.DifferenceError as flaw:
            print(f"  {name:17}  WRONG: {flaw}")
            sys.exit(f"{spec.id} has a flaw, so it cannot be compared.")
        print(f"  {name:17}  right", flush=True)


def _variants(spec: EnvSpec, mode: AutoresetMode) -> list[str]:
    if is_mujoco(spec) or not is_built_in(spec):
        return ["exact"]
    if not is_atari(spec):
        return ["default", "exact"]
    has_vector_env = spec.vector_entry_point and mode is not AutoresetMode.DISABLED
    return ["raw", "ale"] if has_vector_env else ["raw"]


def _play(
    spec: EnvSpec, num_envs: int, mode: AutoresetMode, variant: str, steps: int, seed: int
) -> compare.Played:
    if variant in ("raw", "ale"):
        pair = (raw_pair if variant == "raw" else ale_pair)(spec.id, num_envs, mode)
    else:
        exact = variant == "exact"
        backend = usual_backend(spec)
        pair = compare.SideBySide(
            *compare.make_pair(spec.id, num_envs, mode, exact=exact, backend=backend),
            compare.EXACT_TOLERANCE if exact else compare.DEFAULT_TOLERANCE,
        )
    with contextlib.closing(pair):
        return pair.play(steps, seed, compare.DEFAULT_HORIZON if variant == "default" else None)
