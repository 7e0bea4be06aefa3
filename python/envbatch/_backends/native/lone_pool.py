"""A pool of one env, which a family drives itself: to try it beside its reference, for example."""

from typing import Any

from envbatch import _core

NO_TIME_LIMIT = 2**63 - 1


def lone_pool(kind: str, instruction_set: str, autoreset: str, **setup: Any) -> _core.Pool:
    """`setup` is the pool's tables, and any blobs, loans and lender."""
    return _core.Pool(
        kind,
        1,
        **setup,
        instruction_set=instruction_set,
        exact=True,
        autoreset=autoreset,
        time_limit=NO_TIME_LIMIT,
        threads=1,
        copy=True,
    )
