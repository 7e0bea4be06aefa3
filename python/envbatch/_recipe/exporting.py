"""From a recipe to the spec of one Gymnasium env, for libraries that store those."""

import dataclasses

import gymnasium
from gymnasium.envs.registration import EnvSpec, WrapperSpec

from envbatch._recipe import ids, known_wrappers
from envbatch._recipe.building import NotRebuildableError, require_rebuildable
from envbatch._recipe.recipe import NO_LIMIT, Recipe, WrapperRecipe
from envbatch._recipe.values import decoded

# They change neither observations nor rewards nor the ends of episodes.
_UNSEEN_IN_DATA = ("CheckSpaces", "RecordEpisodeStatistics", "RecordVideo")
# The wrapper of one env with this name would gather statistics of its own.
_SHARE_STATISTICS = ("NormalizeObservation", "NormalizeReward")


def as_spec(recipe: Recipe) -> EnvSpec:
    """Raises NotRebuildableError, and says why, if `gymnasium.make` cannot make such an env."""
    require_rebuildable(recipe, "")
    if len(recipe.envs) > 1:
        raise NotRebuildableError("The envs are of several kinds.")
    [env] = recipe.on_reference_physics().envs
    if env.preset not in (None, "raw"):
        raise NotRebuildableError(f"No single Gymnasium env has the preset {env.preset!r}.")
    spec = ids.find_stored(env.id)
    limit = env.max_episode_steps or spec.max_episode_steps
    outer = [each for each in recipe.vector_wrappers if each.short_name not in _UNSEEN_IN_DATA]
    wrappers = [*env.wrappers, *map(_for_one_env, outer)]
    return dataclasses.replace(
        spec,
        kwargs=spec.kwargs | decoded(dict(env.arguments)),
        max_episode_steps=None if limit == NO_LIMIT else limit,
        additional_wrappers=(*spec.additional_wrappers, *map(_wrapper_spec, wrappers)),
    )


def _for_one_env(wrapper: WrapperRecipe) -> WrapperRecipe:
    name = wrapper.short_name
    if name in _SHARE_STATISTICS or name not in gymnasium.wrappers.__all__:
        raise NotRebuildableError(f"No wrapper of a single env does what {wrapper.name} did.")
    return WrapperRecipe(f"{known_wrappers.GYMNASIUM}.{name}", wrapper.arguments)


def _wrapper_spec(wrapper: WrapperRecipe) -> WrapperSpec:
    kind = known_wrappers.find(wrapper.name)
    arguments = decoded(dict(wrapper.arguments or {}))
    return WrapperSpec(kind.__name__, f"{kind.__module__}:{kind.__name__}", arguments)
