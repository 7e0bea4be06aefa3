"""What a family hands to the native backend to get a batch of envs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gymnasium import Space
from gymnasium.vector.utils import batch_space

from envbatch import _core
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.layout import ResultLayout
from envbatch._backends.native.nested_layout import layout_for
from envbatch._backends.native.reference_envs import ReferenceEnv
from envbatch._backends.native.rows import Row, Tables
from envbatch._vector.seeds import SeedRecord
from envbatch._vector.traits import Traits


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    # What messages call the envs.
    name: str
    row: Row
    # An upper estimate, with spaces and results included.
    bytes_an_env: int
    time_limit: int | None
    metadata: Mapping[str, Any]
    render_mode: str | None = None
    traits: Traits = field(default_factory=Traits)
    # They are closed with the batch.
    reference_envs: Sequence[ReferenceEnv] = ()

    # What the engine makes the envs from; see Setup in csrc/core/envs.hpp.
    tables: Tables
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    loans: Mapping[str, Sequence[tuple[int, int]]] = field(default_factory=dict)
    # It keeps the lent memory alive.
    lender: object = None

    # These are called once the pool is open. The spaces are one env's observations and actions.
    spaces: Callable[[_core.Pool], tuple[Space[Any], Space[Any]]]
    attributes: Callable[[_core.Pool, SeedRecord], Attributes]
    layout: Callable[[_core.Pool, Space[Any], int], ResultLayout] = layout_for
    batch_observation_space: Callable[[Any, int], Space[Any]] = batch_space

    # A snapshot fits envs with the same kind and tables. The last says how others would differ.
    snapshot_kind: str
    snapshot_tables: Tables
    other_tables: str = "another map or other transition rules"
