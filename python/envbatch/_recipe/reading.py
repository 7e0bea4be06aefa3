"""From live envs, or from the spec of one env, to their recipe."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper

from envbatch._backends.local.vector_env import LocalVectorEnv
from envbatch._backends.process.vector_env import ProcessVectorEnv
from envbatch._families import family_of
from envbatch._make.ids import find_spec
from envbatch._recipe import ids, known_wrappers, statistics
from envbatch._recipe.recipe import NO_LIMIT, EnvRecipe, Recipe, WrapperRecipe
from envbatch._recipe.values import encoded
from envbatch._single.link import attributes_of, plain_class

# A batch's spec has these among the env's arguments.
_OF_ANY_BATCH = (
    "disable_env_checker",
    "max_episode_steps",
    "num_envs",
    "vector_kwargs",
    "vectorization_mode",
    "wrappers",
)
_OF_A_VECTOR_ENTRY_POINT = (
    "autoreset_mode",
    "backend",
    "batch_size",
    "copy",
    "exact",
    "num_threads",
    "num_workers",
)
_ADDED_BY_MAKE = (gymnasium.wrappers.OrderEnforcing, gymnasium.wrappers.PassiveEnvChecker)


def recipe_of(envs: Any) -> Recipe:
    """Its statistics follow the wrappers' own, until it is `detached`."""
    outside = list(layers_of(envs))
    core = outside[0].env if outside else envs
    mode = getattr(core, "metadata", {}).get("autoreset_mode", AutoresetMode.NEXT_STEP)
    specs = getattr(core, "_specs", None) or [getattr(core, "spec", None)]
    has_specs = all(isinstance(spec, EnvSpec) for spec in specs)
    kinds = [*map(_env_of, specs)] if has_specs else _made_by_functions(core)
    wrappers = map(_live_wrapper_of, outside)
    return Recipe(
        _one_round(kinds),
        AutoresetMode(mode).value,
        # Envs from the first release's pickles have it only in their settings.
        getattr(core, "_exact", getattr(getattr(core, "_settings", None), "exact", False)),
        str(getattr(core, "backend", "gymnasium")),
        # Ours are kept even if they only look on, since snapshots have a part for them.
        tuple(
            each
            for each in wrappers
            if each.name.startswith(known_wrappers.OURS)
            or not known_wrappers.is_onlooker(each.name)
        ),
    )


def recipe_of_spec(spec: EnvSpec) -> Recipe:
    """Of one env, as `gymnasium.make` would make it."""
    return Recipe((_env_of(spec),))


def layers_of(envs: Any) -> Iterator[Any]:
    """The vector wrappers, from the inside outwards."""
    if isinstance(envs, VectorWrapper):
        yield from layers_of(envs.env)
        yield envs


def wrapper_of(factory: Any, *args: Any, **kwargs: Any) -> WrapperRecipe:
    """For the call `factory(env, *args, **kwargs)`."""
    while isinstance(factory, functools.partial) and not factory.args:
        factory, kwargs = factory.func, factory.keywords | kwargs
    name = known_wrappers.name_of(factory)
    parameters = _parameters_of(factory)
    if len(args) > len(parameters):
        return WrapperRecipe(name, None)
    given = {key: encoded(each) for key, each in zip(parameters, args, strict=False)}
    given |= {key: encoded(each) for key, each in kwargs.items()}
    defaults = {key: encoded(each.default) for key, each in parameters.items()}
    return WrapperRecipe(
        name,
        {key: each for key, each in given.items() if key not in defaults or each != defaults[key]},
    )


def _parameters_of(factory: Any) -> Mapping[str, inspect.Parameter]:
    """Those after the env."""
    is_class = isinstance(factory, type)
    try:
        listed = [*inspect.signature(factory.__init__ if is_class else factory).parameters.values()]
    except (TypeError, ValueError):
        return {}
    return {each.name: each for each in listed[1 + is_class :]}


def _live_wrapper_of(wrapper: Any) -> WrapperRecipe:
    kind, own = plain_class(wrapper), attributes_of(wrapper)
    if "_arguments" in own:
        args, kwargs = own["_arguments"]
        recipe = wrapper_of(kind, *args, **kwargs)
    elif (kwargs := _arguments_in(wrapper)) is not None:
        recipe = wrapper_of(kind, **kwargs)
    else:
        recipe = WrapperRecipe(known_wrappers.name_of(kind), None)
    if (held := statistics.held_by(wrapper)) is None:
        return recipe
    return dataclasses.replace(recipe, statistics=held, frozen=not wrapper.update_running_mean)


def _arguments_in(wrapper: Any) -> dict[str, Any] | None:
    """Of a wrapper that is not ours. Only some record their arguments."""
    own, wanted = attributes_of(wrapper), _parameters_of(plain_class(wrapper))
    if not wanted:
        return {}
    if "_saved_kwargs" in own:
        return {name: each for name, each in own["_saved_kwargs"].items() if name != "env"}
    if not known_wrappers.is_known(known_wrappers.name_of(plain_class(wrapper))):
        return None
    if "wrapper" in own:  # It applies a wrapper of single envs, which has the same arguments.
        inner = vars(own["wrapper"]).get("_saved_kwargs")
        named = {"wrapper": type(own["wrapper"])} if "wrapper" in wanted else {}
        return None if inner is None else named | inner
    if "return_queue" in own:
        return {"buffer_length": own["return_queue"].maxlen, "stats_key": own["_stats_key"]}
    if "func" in own:
        return {"func": own["func"]}
    return {name: own[name] for name in wanted} if wanted.keys() <= own.keys() else None


def _env_of(spec: EnvSpec) -> EnvRecipe:
    spec = find_spec(spec)
    original, given = ids.registered(spec.id), dict(spec.kwargs)
    left_out = [*_OF_ANY_BATCH, *["preset"] * family_of(spec).has_presets]
    if given.get("vectorization_mode") == "vector_entry_point":
        left_out += _OF_A_VECTOR_ENTRY_POINT
    preset = family_of(spec).preset_in(spec)
    usual = {} if original is None else family_of(original).usual_arguments(original, preset)
    arguments = {
        name: encoded(value)
        for name, value in given.items()
        if name not in left_out and (name not in usual or encoded(usual[name]) != encoded(value))
    }
    if arguments.get("render_mode") in (None, "human"):
        arguments.pop("render_mode", None)

    limit = given.get("max_episode_steps") or spec.max_episode_steps
    if limit in (None, NO_LIMIT):
        limit = NO_LIMIT if original and original.max_episode_steps else None
    added = spec.additional_wrappers[len(original.additional_wrappers) if original else 0 :]
    wrappers = [*map(_wrapper_in, added), *map(wrapper_of, given.get("wrappers") or ())]
    is_other_env = original is not None and ids.maker_of(original) != ids.maker_of(spec)
    return EnvRecipe(
        spec.id,
        arguments,
        preset,
        None if limit is None else int(limit),
        tuple(each for each in wrappers if not known_wrappers.is_onlooker(each.name)),
        (f"the entry point {ids.maker_of(spec)}, which is not the id's own",) * is_other_env,
    )


def _wrapper_in(spec: WrapperSpec) -> WrapperRecipe:
    module, _, own = spec.entry_point.partition(":")
    name = known_wrappers.public_name(module, own)
    if not known_wrappers.is_known(name):
        return WrapperRecipe(name, encoded(spec.kwargs))
    kind = known_wrappers.find(name)
    if spec.kwargs is None and _parameters_of(kind):
        return WrapperRecipe(name, None)
    return wrapper_of(kind, **spec.kwargs or {})


def _made_by_functions(core: Any) -> list[EnvRecipe]:
    """Each env tells of itself."""
    kinds: Sequence[EnvRecipe | None] = ()
    if isinstance(core, SyncVectorEnv | LocalVectorEnv):
        kinds = [_running_env_of(env) for env in core.envs]
    elif isinstance(core, ProcessVectorEnv):
        # Workers that are closed or busy cannot be asked.
        with contextlib.suppress(RuntimeError):
            kinds = core._call(range(core.num_envs), _running_env_of, (), {})  # type: ignore[arg-type]
    return [] if None in kinds else [*filter(None, kinds)]


def _running_env_of(env: gymnasium.Env[Any, Any]) -> EnvRecipe | None:
    """The env's own spec would not say where a `TimeLimit` is among the wrappers."""
    outside: list[Any] = []
    # `gymnasium.make` puts these two outside any wrappers that are part of the env itself.
    while isinstance(env, gymnasium.Wrapper) and plain_class(env) not in _ADDED_BY_MAKE:
        outside.insert(0, env)
        env = env.env
    if not isinstance(spec := env.unwrapped.spec, EnvSpec):
        return None
    limit = NO_LIMIT
    if outside and plain_class(outside[0]) is gymnasium.wrappers.TimeLimit:
        limit = outside.pop(0)._max_episode_steps
    original = ids.registered(spec.id)
    added = map(_live_wrapper_of, outside[len(original.additional_wrappers) if original else 0 :])
    return dataclasses.replace(
        _env_of(dataclasses.replace(spec, max_episode_steps=limit)),
        wrappers=tuple(each for each in added if not known_wrappers.is_onlooker(each.name)),
    )


def _one_round(kinds: Sequence[EnvRecipe]) -> tuple[EnvRecipe, ...]:
    """The shortest list that gives these when it is dealt out in turn."""
    for length in range(1, len(kinds)):
        if all(kinds[place] == kinds[place - length] for place in range(length, len(kinds))):
            return tuple(kinds[:length])
    return tuple(kinds)
