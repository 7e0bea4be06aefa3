"""The installed package's game, made to repeat itself. Importing this imports the package."""

from typing import Any

import crafter


class OrderedGame(crafter.Env):  # type: ignore[misc]
    def _balance_chunk(self, chunk: Any, objs: Any) -> None:
        # The package picks who despawns from a set, whose order depends on addresses in memory.
        super()._balance_chunk(chunk, sorted(objs, key=lambda each: each.pos.tolist()))
