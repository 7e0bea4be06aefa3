"""From a recipe to envs."""

import dataclasses
import functools
import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families import FAMILIES, family_of
from envbatch._make.entry import make_vec
from envbatch._recipe import ids, known_wrappers, statistics
from envbatch._recipe.recipe import EnvRecipe, Recipe, WrapperRecipe
from envbatch._recipe.values import decoded, names_without_data

# They step some envs alone, which Gymnasium's vector envs cannot.
_NEED_OUR_ENVS = ("MaxAndSkipObservation", "RepeatAction")
# What others' envs and wrappers raise when they are given something that they do not expect.
_UNEXPLAINED = (AssertionError, AttributeError, LookupError, NotImplementedError)


class NotRebuildableError(ValueError):
    """The recipe lacks something, or names something that a file may not."""


def obstacles_to(recipe: Recipe) -> list[str]:
    """What keeps `make_envs` from making exactly these envs."""
    found = [] if recipe.envs else ["they have no id"]
    for env in recipe.envs:
        found += _obstacles_to_env(env)
        if env.wrappers != recipe.envs[0].wrappers:
            found.append("they do not all have the same wrappers")
    for wrapper in recipe.vector_wrappers:
        found += _obstacles_to_wrapper(wrapper)
    return list(dict.fromkeys(found))


def require_rebuildable(recipe: Recipe, way_out: str) -> None:
    if obstacles := obstacles_to(recipe):
        reasons = "; ".join(obstacles)
        raise NotRebuildableError(f"The envs cannot be made again: {reasons}. {way_out}".strip())


def make_envs(recipe: Recipe, num_envs: int, **options: Any) -> Any:
    """The options are further keywords of `make_vec`."""
    require_rebuildable(recipe, "Make them yourself.")
    first = recipe.envs[0]
    env_ids: Any = ids.find_stored(first.id)
    own = _arguments_of(first)
    if len(recipe.envs) > 1:
        env_ids, own = [_spec_with_arguments(each) for each in recipe.envs], {}
    keywords: dict[str, Any] = {
        "wrappers": _single_wrappers(first) or None,
        "autoreset_mode": recipe.autoreset_mode,
        "exact": recipe.exact,
        "preset": first.preset,
    }
    try:
        return _wrapped(make_vec(env_ids, num_envs, **keywords | own | options), recipe)
    except _UNEXPLAINED as error:
        wrappers = [each.short_name for each in (*first.wrappers, *recipe.vector_wrappers)]
        given = [f"{name}={decoded(value)!r}" for name, value in first.arguments.items()] + wrappers
        if not given:
            raise
        raise ValueError(
            f"{recipe.name} cannot be made with {', '.join(given)}: {error!r}. Check that each of "
            "those fits this env."
        ) from error


def make_in_gymnasium(recipe: Recipe, num_envs: int) -> Any | None:
    """The same envs inside Gymnasium's own vector env, or None if only envbatch can make them."""
    require_rebuildable(recipe, "Make them yourself.")
    env = recipe.envs[0]
    spec = ids.find_stored(env.id)
    keywords = family_of(spec).in_gymnasium(spec, env.preset, _arguments_of(env))
    if env.precision:
        return None
    needs_ours = any(each.short_name in _NEED_OUR_ENVS for each in recipe.vector_wrappers)
    if keywords is None or needs_ours or len(recipe.envs) > 1:
        return None
    if keywords.get("vectorization_mode") == "sync":
        mode = gymnasium.vector.AutoresetMode(recipe.autoreset_mode)
        keywords |= {"wrappers": _single_wrappers(env), "vector_kwargs": {"autoreset_mode": mode}}
    elif env.wrappers or recipe.vector_wrappers:
        return None
    return _wrapped(gymnasium.make_vec(spec, num_envs, **keywords), recipe)


def _obstacles_to_env(env: EnvRecipe) -> Iterator[str]:
    yield from (f"{env.id} has {each}" for each in env.unrecorded)
    if ":" in env.id:
        yield f"the id {env.id!r} would import a module"
    elif ids.registered(env.id) is None:
        yield f"no env is registered as {env.id}, so name it as module:{env.id}"
    for name, value in env.arguments.items():
        if name in inspect.signature(make_vec).parameters:
            yield f"{name} is an argument of make_vec, and not of {env.id}"
        if any(name in family.arguments_that_run_code for family in FAMILIES):
            yield f"the argument {name} would load code"
        yield from (f"{name} is {each}, which is not data" for each in names_without_data(value))
    for wrapper in env.wrappers:
        yield from _obstacles_to_wrapper(wrapper)
        if wrapper.short_name == "NormalizeObservation":
            yield (
                f"{wrapper.name} keeps its statistics inside each env, where they cannot be "
                "stored, unlike the vector wrapper of that name"
            )


def _obstacles_to_wrapper(wrapper: WrapperRecipe) -> Iterator[str]:
    if wrapper.frozen and wrapper.statistics is None:
        yield f"no statistics are stored for {wrapper.short_name}"
    if known_wrappers.is_onlooker(wrapper.name):
        return
    if wrapper.trusted_class is None and not known_wrappers.is_known(wrapper.name):
        yield f"the wrapper {wrapper.name} is not one that a file may name"
    elif wrapper.arguments is None:
        yield f"{wrapper.short_name} does not tell its arguments"
    for name in names_without_data(wrapper.arguments):
        yield f"{wrapper.short_name} was given {name}, which is not data"


def _arguments_of(env: EnvRecipe) -> dict[str, Any]:
    arguments = {name: decoded(value) for name, value in env.arguments.items()}
    limit = env.max_episode_steps
    return arguments if limit is None else arguments | {"max_episode_steps": limit}


def _spec_with_arguments(env: EnvRecipe) -> EnvSpec:
    spec, arguments = ids.find_stored(env.id), _arguments_of(env)
    if env.preset not in (None, "raw") and family_of(spec).has_presets:
        # A spec that names its preset has the last word on every argument that it holds.
        usual = family_of(spec).usual_arguments(spec, env.preset)
        arguments = {name: usual[name] for name in [*spec.kwargs, "preset"]} | arguments
    return dataclasses.replace(spec, kwargs=spec.kwargs | arguments)


def _single_wrappers(env: EnvRecipe) -> list[Any]:
    return [_factory(each, gymnasium.Env) for each in env.wrappers if _is_made(each)]


def _wrapped(envs: Any, recipe: Recipe) -> Any:
    try:
        for wrapper in filter(_is_made, recipe.vector_wrappers):
            envs = _factory(wrapper, gymnasium.vector.VectorEnv)(envs)
            if wrapper.statistics is not None:
                statistics.give(envs, wrapper.statistics)
                envs.update_running_mean = not wrapper.frozen
    except BaseException:
        envs.close()
        raise
    return envs


def _is_made(wrapper: WrapperRecipe) -> bool:
    return not known_wrappers.is_onlooker(wrapper.name)


def _factory(wrapper: WrapperRecipe, base: type) -> Any:
    kind = wrapper.trusted_class or known_wrappers.find(wrapper.name)
    if isinstance(kind, type) and not issubclass(kind, base):
        raise NotRebuildableError(f"{wrapper.name} does not wrap a {base.__name__}.")
    arguments = {name: decoded(value) for name, value in (wrapper.arguments or {}).items()}
    return functools.partial(kind, **arguments)
