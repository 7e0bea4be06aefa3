"""Makes Gymnasium's and Stable-Baselines3's own functions and classes take the native paths."""

import contextlib

from envbatch._install import in_gymnasium, in_sb3
from envbatch._single import building
from envbatch._single.link import Options
from envbatch._support.inputs import true_or_false

_undoing = contextlib.ExitStack()


def install(*, exact: bool = True) -> None:
    """From now on, run this process's envs in native code where it can, with the same results.

    It covers `gymnasium.make`, `make_vec` and both vector classes, and Stable-Baselines3's
    `make_vec_env`, `make_atari_env`, `DummyVecEnv`, `SubprocVecEnv` and `VecFrameStack`. It is for
    notebooks; `envbatch run` does the same for a script, and reports what it did.

    Args:
        exact: If false, classic control uses faster maths, and in time drifts from Gymnasium.
    """
    # A script's odd actions must do what they do without envbatch.
    options = Options(true_or_false("exact", exact), checks_actions=False)
    if building.HOOK.everywhere is None:
        _undoing.enter_context(building.HOOK)
        in_gymnasium.install(_undoing)
        in_sb3.install(_undoing)
    building.HOOK.everywhere = options


def uninstall() -> None:
    building.HOOK.everywhere = None
    _undoing.close()
