"""Plays Atari games beside ale-py's plain env, and beside its vector env."""

from typing import Any

import gymnasium
import numpy as np
from envbatch._families.atari.library import import_ale
from envbatch._make.entry import make_vec
from envbatch._tools.check.compare import SideBySide
from gymnasium.vector import AutoresetMode


class BesidePlainEnvs(SideBySide):
    """Compares RAM too, and first, since it goes wrong before the picture does."""

    def compare_observations(self, where: str, ours: Any, reference: Any) -> None:
        envs = self.reference.envs  # type: ignore[attr-defined]
        expected = np.array([env.unwrapped.ale.getRAM() for env in envs])
        self.compare(f"{where}: RAM", np.array(self.ours.get_attr("ram")), expected)  # type: ignore[attr-defined]
        super().compare_observations(where, ours, reference)


def raw_pair(
    env_id: str, num_envs: int = 1, autoreset: AutoresetMode = AutoresetMode.NEXT_STEP, **given: Any
) -> SideBySide:
    _hush_ale()
    batch = (env_id, num_envs, "sync", {"autoreset_mode": autoreset})
    return BesidePlainEnvs(make_vec(*batch, **given), gymnasium.make_vec(*batch, **given), 0)


def ale_pair(
    env_id: str, num_envs: int = 1, autoreset: AutoresetMode = AutoresetMode.NEXT_STEP, **given: Any
) -> SideBySide:
    _hush_ale()
    given["autoreset_mode"] = autoreset
    reference = gymnasium.make_vec(env_id, num_envs, **given)
    return SideBySide(make_vec(env_id, num_envs, **given), reference, 0)


def _hush_ale() -> None:
    ale = import_ale()
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
