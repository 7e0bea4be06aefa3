"""The vector env over the C++ engine's envs of bsuite."""

from typing import Any

from envbatch._backends.native import legacy_random
from envbatch._backends.native.attributes import Attributes
from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.reference_envs import make_reference_envs
from envbatch._backends.native.rows import Attribute, NotNative, Row
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.bsuite import ids, state
from envbatch._families.bsuite.trial import KIND, checked_tables
from envbatch._vector.traits import Traits

_ARGUMENTS = ("bsuite_id", "settings")
# For two generators. And an observation is in the bounds of the batched space, and in two steps'
# results and final results.
_BYTES_AN_ENV, _COPIES_OF_AN_OBSERVATION = 5500, 8


class _Attributes(Attributes):
    def _call_other(self, envs: Any, name: str, args: Any, kwargs: Any) -> tuple[Any, ...]:
        if name in ("reset", "step"):
            raise ValueError(f"call cannot run {name} on native envs. Use reset() and step().")
        return super()._call_other(envs, name, args, kwargs)


class BsuiteVectorEnv(NativeVectorEnv):
    """Envs of bsuite in C++ on a thread pool."""

    def _blueprint(self) -> Blueprint:
        spec = self._env_spec
        if spec.kwargs.get("mapping_seed", 0) is None:
            raise NotNative(f"The native envs of {spec.id} share one mapping, so it needs a seed.")
        [wrapped] = make_reference_envs(spec, Row(ids.ENTRY_POINT, KIND, _ARGUMENTS), [{}])
        assert wrapped.spec is not None
        reference: Any = wrapped.unwrapped
        tables, names = checked_tables(reference), tuple(reference._fields)
        everything = Attribute(
            "_fields",
            names,
            lambda *values: dict(zip(names, values, strict=True)),
            lambda fields: [fields[name] for name in names],
        )
        row = Row(ids.ENTRY_POINT, KIND, state=(everything,), fixed=("bsuite_id", "_env"))
        observation_bytes = reference.observation_space.low.nbytes
        return Blueprint(
            name=spec.id,
            row=row,
            bytes_an_env=_BYTES_AN_ENV + _COPIES_OF_AN_OBSERVATION * observation_bytes,
            time_limit=wrapped.spec.max_episode_steps,
            metadata=wrapped.metadata,
            render_mode=wrapped.render_mode,
            traits=Traits(seeds_of=legacy_random.seeds_of),
            reference_envs=[wrapped],
            tables=tables,
            spaces=lambda _: (reference.observation_space, reference.action_space),
            attributes=lambda pool, seeds: _Attributes(pool, row, [wrapped], seeds),
            snapshot_kind=f"bsuite_{state.name_of(reference._env)}",
            snapshot_tables=tables,
            other_tables="other settings",
        )
