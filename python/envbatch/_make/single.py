"""One native env."""

import functools
import logging
from typing import Any

import gymnasium

from envbatch._families import family_of
from envbatch._make.ids import EnvId, find_spec, made_by_us
from envbatch._single import building, journal
from envbatch._single.account import account_of
from envbatch._single.link import link_of
from envbatch._support.inputs import true_or_false
from envbatch._support.physics import without_physics

_log = logging.getLogger("envbatch")


def make(
    id: EnvId,
    max_episode_steps: int | None = None,
    disable_env_checker: bool | None = None,
    *,
    exact: bool = True,
    **kwargs: Any,
) -> gymnasium.Env[Any, Any]:
    """Make the env that `gymnasium.make` would, with its steps and resets in native code.

    It is made of the same objects, so whatever a script reads or sets through `unwrapped` is live.
    For an id that has no native env, this logs why and gives Gymnasium's.

    Args:
        id: An id, "module:id" or an EnvSpec.
        max_episode_steps: Another time limit than the id's own, or -1 for none.
        disable_env_checker: As in `gymnasium.make`.
        exact: If false, classic control uses faster maths, and in time drifts from Gymnasium.
        **kwargs: The env's own arguments, and for MuJoCo's tasks `physics` and `precision`.

    Example:
        >>> import envbatch
        >>> env = envbatch.make("CartPole-v1")
        >>> _ = env.reset(seed=0)
        >>> env.unwrapped.state = (0.0, 1.0, 0.0, 0.0)
        >>> round(env.step(1)[0].item(0), 3)
        0.02
    """
    spec = find_spec(id)
    if not (family := family_of(spec)).has_fast_physics:
        kwargs = family.with_plain_physics(spec, kwargs)
    elif without_physics(given := spec.kwargs | kwargs).keys() != given.keys():
        spec = made_by_us(spec)  # so that `env.spec.make()` works
    make_env = functools.partial(
        gymnasium.make, spec, max_episode_steps, disable_env_checker, **kwargs
    )
    env = building.build(make_env, true_or_false("exact", exact), checks_actions=True)
    if link_of(env.unwrapped) is None and not building.is_building():
        _log.warning("%s runs in Python. %s.", spec.id, account_of(env).why)
    journal.note_envs(env, [env], "alone")
    return env
