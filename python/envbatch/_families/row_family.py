"""A family of Gymnasium's own envs, each of which a row describes."""

import dataclasses
from collections.abc import Mapping, Sequence

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from envbatch._backends.native.rows import ROWS, Row
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.family import BuiltInFamily, Comparison, Order, beside_sync_envs
from envbatch._families.row_link import RowLink
from envbatch._support import hardware
from envbatch._support.specs import entry_point_of

# The promise without `exact`, absolute plus relative, and for how many steps it holds.
DEFAULT_TOLERANCE, DEFAULT_HORIZON = 1e-5, 100
_BYTES_PER_MAP = 200_000


class RowFamily(BuiltInFamily):
    envs_to_check = 16
    bench_sizes = (8, 4096)

    def __init__(self, name: str, rows: Sequence[Row], sample_ids: Sequence[str]) -> None:
        self.name, self.sample_ids = name, sample_ids
        self._rows = {row.entry_point: row for row in rows}
        ROWS.update(self._rows)

    def serves(self, spec: EnvSpec) -> bool:
        return entry_point_of(spec) in self._rows

    def listing(self) -> tuple[str, Mapping[str, str]]:
        def notes(spec: EnvSpec) -> str:
            limit = f"{spec.max_episode_steps} steps" if spec.max_episode_steps else "no limit"
            return ", ".join((limit, *self._rows[entry_point_of(spec)].arguments))

        heading = f"{self.name.capitalize()}, with each one's time limit and arguments:"
        return heading, {env_id: notes(gymnasium.spec(env_id)) for env_id in self.ids()}

    def make(self, order: Order) -> NativeVectorEnv:
        spec, size = order.spec, order.settings.num_envs
        make_map = self._rows[entry_point_of(spec)].map_maker(spec.kwargs)
        if make_map is None:
            return NativeVectorEnv(spec, order.settings, [{}])
        hardware.require_memory(spec.id, size, _BYTES_PER_MAP)
        return NativeVectorEnv(spec, order.settings, [make_map() for _ in range(size)])

    def env_links(self) -> Mapping[str, type[RowLink]]:
        return dict.fromkeys(self._rows, RowLink)

    def comparisons(self, spec: EnvSpec, mode: AutoresetMode) -> list[Comparison]:
        default = beside_sync_envs("default", mode, backend="native")
        promise = dataclasses.replace(default, tolerance=DEFAULT_TOLERANCE, horizon=DEFAULT_HORIZON)
        return [promise, *super().comparisons(spec, mode)]
