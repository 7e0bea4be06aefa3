"""The vector env over the C++ engine's Crafter."""

import math
from typing import Any

from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.lean_spaces import batched_box
from envbatch._backends.native.reference_envs import make_reference_envs
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.crafter import transfer
from envbatch._families.crafter.attributes import ROW, GameAttributes
from envbatch._families.crafter.results import CrafterLayout
from envbatch._families.crafter.trial import tried_description

# For its generator and its player. And a picture and a semantic map are in two steps' results and
# final results; the engine has two more maps, and a list of creatures.
_BYTES_AN_ENV, _COPIES_OF_A_RESULT, _BYTES_A_CELL = 6000, 4, 3


class CrafterVectorEnv(NativeVectorEnv):
    """Crafter in C++ on a thread pool."""

    def _blueprint(self) -> Blueprint:
        [wrapped] = make_reference_envs(self._env_spec, ROW, [{}])
        assert wrapped.spec is not None
        env: Any = wrapped.unwrapped
        description = tried_description(env.game)
        tables, cells = description.tables, math.prod(env.game._area)
        result_bytes = math.prod(env.observation_space.shape) + cells
        return Blueprint(
            name=self._env_spec.id,
            row=ROW,
            bytes_an_env=_BYTES_AN_ENV + _COPIES_OF_A_RESULT * result_bytes + _BYTES_A_CELL * cells,
            time_limit=wrapped.spec.max_episode_steps,
            metadata=wrapped.metadata,
            render_mode=wrapped.render_mode,
            reference_envs=[wrapped],
            tables=tables,
            blobs=description.blobs,
            spaces=lambda _: (wrapped.observation_space, wrapped.action_space),
            attributes=lambda pool, seeds: GameAttributes(pool, wrapped, description.rules, seeds),
            layout=lambda pool, _, size: CrafterLayout(
                [name for name, *_ in pool.infos], description.rules, size
            ),
            batch_observation_space=batched_box,
            snapshot_kind=ROW.kind,
            snapshot_tables={
                "area": tables["game"][:2],
                "picture": tables["picture"],
                "rules": tables["rules"],
            },
            other_tables="another area, view or size, or other rules",
        )

    def _build(self, plan: Blueprint) -> None:
        super()._build(plan)
        if (seed := self._env_spec.kwargs.get("seed")) is not None:
            transfer.write_fields(self._pool, transfer.seed_fields(int(seed), 0), None)
