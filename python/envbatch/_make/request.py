"""The arguments of `make_vec`, checked, and joined with those that a spec brings."""

import copy as copying
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, VectorizeMode
from gymnasium.vector import AutoresetMode

from envbatch._families import family_of
from envbatch._families.family import Family, Order
from envbatch._make.ids import EnvId, find_specs
from envbatch._single import building
from envbatch._support.inputs import one_of, true_or_false, whole_number
from envbatch._support.physics import arguments_for
from envbatch._support.specs import NAMESPACE
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.settings import AUTORESET_MODES, MOST_THREADS, Settings

Wrappers = Sequence[Callable[[gymnasium.Env[Any, Any]], gymnasium.Env[Any, Any]]]
BACKENDS = {name: name for name in ("auto", "native", "process", "ray")}

_MOST_ENVS = 2**31 - 1
_OF_THE_BATCH = ("num_envs", "vectorization_mode", "vector_kwargs", "wrappers")
_VECTORIZATION_MODES = {mode.value: mode for mode in VectorizeMode}


@dataclasses.dataclass(frozen=True)
class Request(Order):
    family: Family
    backend: str
    num_workers: int | None
    vector_kwargs: dict[str, Any]
    wrappers: Wrappers | None

    @property
    def is_uniform(self) -> bool:
        return all(other == self.found[0] for other in self.found)

    @property
    def names_physics(self) -> bool:
        """If so, Gymnasium's own classes cannot take its arguments."""
        return any(
            family_of(each).has_fast_physics and "physics" in each.kwargs for each in self.specs()
        )

    def specs(self) -> list[EnvSpec]:
        """Each with all of its env's arguments."""
        return [self.spec, *(_with_arguments(other, self.env_kwargs) for other in self.found[1:])]

    def label(self, envs: PoolVectorEnv, specs: list[EnvSpec]) -> None:
        """Tells the envs how they were made, given their `vector_specs`."""
        envs.spec = specs[0] if self.is_uniform else None
        envs._specs, envs._exact = specs, self.settings.exact

    def vector_specs(self) -> list[EnvSpec]:
        """For each id, a spec from which either library's make_vec makes such a batch of it."""
        return [self._vector_spec(copying.deepcopy(spec)) for spec in self.specs()]

    def _vector_spec(self, spec: EnvSpec) -> EnvSpec:
        settings, vector_kwargs = self.settings, self.vector_kwargs
        if settings.autoreset_mode is not AutoresetMode.NEXT_STEP:
            vector_kwargs = {"autoreset_mode": settings.autoreset_mode, **vector_kwargs}
        if settings.num_envs != 1:
            spec.kwargs["num_envs"] = settings.num_envs
        spec.kwargs["vectorization_mode"] = (self.vectorization or VectorizeMode.SYNC).value
        if vector_kwargs:
            spec.kwargs["vector_kwargs"] = vector_kwargs
        if self.wrappers:
            spec.kwargs["wrappers"] = self.wrappers
        return spec


def read_request(
    id: EnvId | Sequence[EnvId],
    given: dict[str, Any],
    preset: str | None,
    env_kwargs: dict[str, Any],
) -> Request:
    """`given` has the other arguments of `make_vec`, by name."""
    found = find_specs(id)
    spec = copying.deepcopy(found[0])
    given = _joined(given, spec, id, env_kwargs)
    spec.kwargs = _with_physics(spec)
    vector_kwargs = dict(given["vector_kwargs"] or {})
    settings = _settings(given, vector_kwargs)
    mode = given["vectorization_mode"]
    vectorization = one_of("vectorization_mode", mode, _VECTORIZATION_MODES) if mode else None
    backend = one_of("backend", given["backend"], BACKENDS)
    if preset is not None and not family_of(spec).has_presets:
        raise ValueError(f"preset={preset!r} is for Atari games, and {spec.id} is not one.")
    if backend == "process" and settings.num_threads is not None:
        raise ValueError("backend='process' takes num_workers, not num_threads.")
    return Request(
        family=family_of(spec),
        found=found,
        spec=spec,
        settings=settings,
        backend=backend,
        num_workers=given["num_workers"],
        preset=preset,
        vectorization=vectorization,
        vector_kwargs=vector_kwargs,
        wrappers=given["wrappers"],
        env_kwargs=env_kwargs,
    )


def _joined(
    given: dict[str, Any], spec: EnvSpec, id: Any, env_kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Moves the batch's arguments out of the spec, and leaves it with the env's."""

    def take(*names: str) -> dict[str, Any]:
        return {name: spec.kwargs.pop(name) for name in names if name in spec.kwargs}

    # The spec of a vector env holds the arguments that made it, and Gymnasium lets those win.
    given = given | take(*_OF_THE_BATCH)
    spec.kwargs.update(env_kwargs)
    # A batch that Gymnasium made from an `envbatch/<id>` has our keywords in its spec too.
    if is_ours := getattr(id, "namespace", None) == NAMESPACE:
        given |= take("backend", "copy", "exact", "num_workers")
    if is_ours or family_of(spec).follows_vector_entry_point:
        # Such a vector env has these three in its spec, and takes 0 for the last two's defaults.
        given |= take("autoreset_mode", "num_threads", "batch_size")
        given |= {name: given[name] or None for name in ("num_threads", "batch_size")}
    return given


def _with_physics(spec: EnvSpec) -> dict[str, Any]:
    family, installed = family_of(spec), building.installed_precision()
    if not (family.has_fast_physics and installed):
        return family.with_plain_physics(spec, spec.kwargs)
    given = spec.kwargs if "physics" in spec.kwargs else arguments_for(installed) | spec.kwargs
    # Single envs that name no physics would follow `install`.
    return {"physics": "reference"} | family.with_plain_physics(spec, given)


def _settings(given: dict[str, Any], vector_kwargs: dict[str, Any]) -> Settings:
    num_envs = whole_number("num_envs", given["num_envs"], 1, _MOST_ENVS)
    threads, batch_size = given["num_threads"], given["batch_size"]
    return Settings(
        num_envs=num_envs,
        autoreset_mode=_autoreset_mode(
            given["autoreset_mode"], vector_kwargs.get("autoreset_mode")
        ),
        copy=true_or_false("copy", given["copy"])
        and true_or_false("copy", vector_kwargs.get("copy", True)),
        num_threads=None
        if threads is None
        else whole_number("num_threads", threads, 1, MOST_THREADS),
        batch_size=whole_number(
            "batch_size", num_envs if batch_size is None else batch_size, 1, num_envs
        ),
        exact=true_or_false("exact", given["exact"]),
    )


def _with_arguments(spec: EnvSpec, env_kwargs: dict[str, Any]) -> EnvSpec:
    own = {name: value for name, value in spec.kwargs.items() if name not in _OF_THE_BATCH}
    return dataclasses.replace(
        spec, kwargs=family_of(spec).with_plain_physics(spec, own | env_kwargs)
    )


def _autoreset_mode(*given: AutoresetMode | str | None) -> AutoresetMode:
    modes = {one_of("autoreset_mode", mode, AUTORESET_MODES) for mode in given if mode is not None}
    if len(modes) > 1:
        raise ValueError(f"autoreset_mode is {given[0]}, but vector_kwargs says {given[1]}.")
    return modes.pop() if modes else AutoresetMode.NEXT_STEP
