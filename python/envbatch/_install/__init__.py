"""Makes Gymnasium's and Stable-Baselines3's own functions and classes take the native paths."""

import contextlib

from envbatch._install import in_gymnasium, in_sb3
from envbatch._single import building
from envbatch._single.link import Options
from envbatch._support.inputs import true_or_false
from envbatch._support.physics import precision_in

_undoing = contextlib.ExitStack()


def install(*, exact: bool = True, physics: str = "reference", precision: str = "float64") -> None:
    """From now on, run this process's envs in native code where it can, with the same results.

    It covers `gymnasium.make`, `make_vec` and both vector classes, and Stable-Baselines3's
    `make_vec_env`, `make_atari_env`, `DummyVecEnv`, `SubprocVecEnv` and `VecFrameStack`. It is for
    notebooks; `envbatch run` does the same for a script, and reports what it did.

    Args:
        exact: If false, classic control uses faster maths, and in time drifts from Gymnasium.
        physics: With "fast", MuJoCo's tasks run on our own engine, and in time drift too.
        precision: That of fast physics, "float64" or "float32".
    """
    fast = precision_in({"physics": physics, "precision": precision})
    # A script's odd actions must do what they do without envbatch.
    options = Options(true_or_false("exact", exact), checks_actions=False, precision=fast)
    if building.HOOK.everywhere is None:
        _undoing.enter_context(building.HOOK)
        in_gymnasium.install(_undoing)
        in_sb3.install(_undoing)
    building.HOOK.everywhere = options


def uninstall() -> None:
    building.HOOK.everywhere = None
    _undoing.close()
