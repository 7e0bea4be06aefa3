"""Gymnasium's functions and vector classes, as `install` has them."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import registration
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import iterate

from envbatch._backends.local.player import Player
from envbatch._families import family_of
from envbatch._install.patching import replace, take_over_init
from envbatch._install.probing import probe
from envbatch._make.entry import make_vec
from envbatch._make.from_functions import OnThreads, lifted_functions
from envbatch._single import building, journal
from envbatch._single.account import account_of, explanation
from envbatch._single.link import Options
from envbatch._vector.settings import Settings

Initialise = Callable[[Any], None]


def install(undoing: contextlib.ExitStack) -> None:
    for name, taking_over in (("make", _make), ("make_vec", _make_vec)):
        original = getattr(registration, name)
        ours = _in_place_of(original, taking_over)
        for module in (gymnasium, gymnasium.envs, registration):
            if getattr(module, name, None) is original:
                replace(undoing, module, name, ours)
    take_over_init(undoing, SyncVectorEnv, _start_sync)
    take_over_init(undoing, AsyncVectorEnv, _start_async)


def _in_place_of(original: Callable[..., Any], taking_over: Callable[..., Any]) -> Any:
    # A function is pickled by its name, so another process gets its own. A partial is not.
    @functools.wraps(original)
    def ours(*args: Any, **kwargs: Any) -> Any:
        return taking_over(original, *args, **kwargs)

    return ours


def _make(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if (options := building.wanted_options()) is None:
        return original(*args, **kwargs)
    make_env = functools.partial(original, *args, **kwargs)
    env = building.build(make_env, options.exact, options.checks_actions)
    journal.note_envs(env, [env], "alone")
    return env


def _make_vec(original: Callable[..., Any], /, id: Any, *args: Any, **kwargs: Any) -> Any:
    spec = gymnasium.registry.get(id) if isinstance(id, str) else None
    given = inspect.signature(original).bind(id, *args, **kwargs).arguments
    if (
        spec is not None
        and spec.vector_entry_point
        and family_of(spec).follows_vector_entry_point
        and given.get("vectorization_mode") is None
        and not (given.get("wrappers") or given.get("vector_kwargs") or kwargs.get("batch_size"))
    ):
        with contextlib.suppress(ValueError, TypeError):  # which Gymnasium can then word itself
            return make_vec(id, *args, backend="native", **kwargs)
    envs = original(id, *args, **kwargs)
    if not isinstance(envs, SyncVectorEnv | AsyncVectorEnv) and not hasattr(envs, "backend"):
        journal.note_batch(envs, envs.unwrapped.spec.id)
    return envs


class InstalledSync(SyncVectorEnv):
    """Only its steps are ours, so everything else, misuse included, goes as without envbatch."""

    _player: Player

    def step(self, actions: Any) -> Any:
        player = self._player
        player.envs = self.envs
        if result := player.group.step(self.envs, actions):
            return result
        each = [
            each for each, _ in zip(iterate(self.action_space, actions), self.envs, strict=True)
        ]
        if self.autoreset_mode is AutoresetMode.DISABLED:
            assert not player.has_ended.any(), "An env has ended, and must be reset."
        result = player.step_all(each)
        player.group.takes_steps = True
        return result

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        player, mask = self._player, (options or {}).get("reset_mask", ...)
        self._env_obs = [player.observations[env] for env in player.everyone]
        result = super().reset(seed=seed, options=options)
        for env in np.array(player.everyone)[mask].tolist():
            player.store(env, self._env_obs[env])
        player.has_ended[mask] = False
        return result

    def explain(self) -> str:
        return explanation([account_of(env) for env in self.envs], "in this process")


InstalledSync.__name__ = SyncVectorEnv.__name__


def _start_sync(
    envs: Any, options: Options, initialise: Initialise, env_fns: Any, *_: Any, **__: Any
) -> None:
    initialise(lifted_functions(env_fns, options))
    envs.env_fns, envs.__class__ = env_fns, InstalledSync
    spaces = envs.single_observation_space, envs.single_action_space
    envs._player = Player(envs.envs, spaces, envs.autoreset_mode, options, copies=envs.copy)
    journal.note_envs(envs, envs.envs, "in a batch")


def _start_async(
    envs: Any, options: Options, initialise: Initialise, env_fns: Any, *args: Any, **kwargs: Any
) -> None:
    arguments = inspect.signature(AsyncVectorEnv.__init__).bind(envs, env_fns, *args, **kwargs)
    arguments.apply_defaults()
    given = arguments.arguments
    if given["worker"] is not None:
        return initialise(env_fns)
    found = probe(env_fns, options, may_make_any=True)
    if not isinstance(found, list):
        initialise(lifted_functions(env_fns, options))
        envs.env_fns = env_fns
        return journal.note(envs, found, "in processes")
    envs.__class__ = OnThreads
    vars(envs).update({name: value for name, value in given.items() if name != "self"})
    mode, size = AutoresetMode(given["autoreset_mode"]), len(found)
    settings = Settings(
        size, mode, given["copy"], given.get("max_concurrency"), size, options.exact
    )
    envs._adopt(found, settings, given["observation_mode"], checks_actions=False)
    journal.note_envs(envs, found, "in a batch")
