"""How two recipes differ, in words."""

from typing import Any

from envbatch._recipe.recipe import NO_LIMIT, Recipe, WrapperRecipe
from envbatch._recipe.values import simplified


def differences(stored: Recipe, other: Recipe) -> list[str]:
    """Each reads as "NAME=STORED, not OTHER". The statistics' values and the backend may differ."""
    ours, theirs = _facts(stored), _facts(other)
    if stored.backend != "native" or other.backend != "native":
        del ours["exact"], theirs["exact"]  # Python envs have one kind of maths.
    found = []
    for name in ours | theirs:
        first, second = (facts.get(name, _DEFAULT) for facts in (ours, theirs))
        if first != second and repr(first) != repr(second):  # NaN differs from itself
            found.append(f"{name}={first!r}, not {second!r}")
    return found


class _Words(str):
    def __repr__(self) -> str:
        return str(self)


_DEFAULT = _Words("the default")


def _facts(recipe: Recipe) -> dict[str, Any]:
    names = [env.id for env in recipe.envs]
    facts: dict[str, Any] = {"env_id": names[0] if len(names) == 1 else names}
    for place, env in enumerate(recipe.envs):
        own = {name: simplified(value) for name, value in env.arguments.items()}
        own.pop("render_mode", None)
        own |= {
            "preset": env.preset,
            "max_episode_steps": None
            if env.max_episode_steps == NO_LIMIT
            else env.max_episode_steps,
            "wrappers": [_as_call(each) for each in env.wrappers],
            "unrecorded": list(env.unrecorded),
        }
        prefix = f"env {place} with " if len(names) > 1 else ""
        facts |= {prefix + name: value for name, value in own.items()}
    return facts | {
        "autoreset_mode": recipe.autoreset_mode,
        "exact": recipe.exact,
        "vector_wrappers": [_as_call(each) for each in recipe.vector_wrappers],
    }


def _as_call(wrapper: WrapperRecipe) -> _Words:
    """Without the module, which for a user's class depends on how the script was started."""
    arguments = sorted((wrapper.arguments or {}).items())
    listed = ", ".join(f"{name}={_whole(simplified(value))!r}" for name, value in arguments)
    return _Words(f"{wrapper.short_name}({listed})" if listed else wrapper.short_name)


def _whole(value: Any) -> Any:
    """So that 1.0 reads as 1."""
    if isinstance(value, list):
        return [_whole(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
