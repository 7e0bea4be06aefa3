"""Makes both sides of one of a family's comparisons."""

from typing import Any

import gymnasium

from envbatch._families.family import Comparison
from envbatch._make.entry import make_vec
from envbatch._tools.check.compare import SideBySide


def pair_for(env_id: Any, num_envs: int, comparison: Comparison, **env_kwargs: Any) -> SideBySide:
    ours = make_vec(env_id, num_envs, **comparison.ours, **env_kwargs)
    reference = gymnasium.make_vec(env_id, num_envs, **comparison.reference, **env_kwargs)
    return _WithInnerState(ours, reference, comparison)


class _WithInnerState(SideBySide):
    def __init__(self, ours: Any, reference: Any, comparison: Comparison) -> None:
        super().__init__(ours, reference, comparison.tolerance)
        self._inner_state = comparison.inner_state

    def compare_observations(self, where: str, ours: Any, reference: Any) -> None:
        for name, values in self._inner_state(self.ours, self.reference).items():
            self.compare(f"{where}: {name}", *values)
        super().compare_observations(where, ours, reference)
