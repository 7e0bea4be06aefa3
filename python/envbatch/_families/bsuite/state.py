"""The attributes of the package's envs, as the engine's tables and fields."""

import inspect
from typing import Any, NamedTuple

import numpy as np

from envbatch._backends.native import legacy_random
from envbatch._backends.native.rows import Tables

Fields = dict[str, Any]
MOST_BITS = 128


class _Game(NamedTuple):
    # Attributes without their underscores: those that stay as they are, and those that change.
    settings: str
    whole: str
    real: str
    has_generator: bool = True


_GAMES = {
    "Catch": _Game("rows columns", "ball_x ball_y paddle_x", "total_regret"),
    "DeepSea": _Game(
        "size deterministic unscaled_move_cost action_mapping",
        "row column bad_episode total_bad_episodes",
        "denoised_return",
    ),
    "MemoryChain": _Game("memory_length num_bits", "timestep query total_perfect", "total_regret"),
    "UmbrellaChain": _Game(
        "chain_length n_distractor", "timestep need_umbrella has_umbrella", "total_regret"
    ),
    "DiscountingChain": _Game(
        "episode_len reward_timestep n_actions rewards", "timestep context", "", False
    ),
    "SimpleBandit": _Game("num_actions rewards optimal_return", "", "total_regret", False),
    "Cartpole": _Game(
        "height_threshold x_threshold timescale max_time",
        "",
        "raw_return episode_return best_episode",
    ),
    "MountainCar": _Game(
        "min_pos max_pos max_speed goal_pos force gravity max_steps",
        "timestep",
        "position velocity raw_return",
    ),
}


def game_in(env: Any) -> Any:
    """Without the package's wrapper for noise or scale."""
    return getattr(env, "raw_env", env)


def name_of(env: Any) -> str:
    return type(game_in(env)).__name__


def tables_of(env: Any) -> Tables:
    game, name = game_in(env), name_of(env)
    numbers = {each: getattr(game, f"_{each}") for each in _GAMES[name].settings.split()}
    if name == "Cartpole":
        numbers |= game._cartpole_config._asdict()
        numbers["init_range"] = inspect.getclosurevars(game._init_fn).nonlocals["init_range"]
    if _is_noisy(env):
        numbers["noise_scale"] = env._noise_scale
    numbers |= {name: 1, "reward_scale": vars(env).get("_reward_scale", 1)}
    return {key: np.array(value, np.float64).ravel() for key, value in numbers.items()}


def fields_of(env: Any) -> Fields:
    game, name = game_in(env), name_of(env)
    kinds = _GAMES[name]
    # Catch has no ball before its first reset.
    fields: Fields = {each: int(getattr(game, f"_{each}") or 0) for each in kinds.whole.split()}
    fields |= {each: float(getattr(game, f"_{each}")) for each in kinds.real.split()}
    if name == "Cartpole":
        fields["state"] = [*map(float, game._state)]
    if name == "MemoryChain":
        fields["context"] = [*game._context.tolist(), *[0] * (MOST_BITS - game._num_bits)]
    for prefix, generator in _generators(env).items():
        fields.update(
            zip(legacy_random.names(prefix), legacy_random.to_fields(generator), strict=True)
        )
    return fields


def give_fields(env: Any, fields: Fields) -> None:
    game, name = game_in(env), name_of(env)
    kinds = _GAMES[name]
    for each in (*kinds.whole.split(), *kinds.real.split()):
        setattr(game, f"_{each}", fields[each])
    if name == "Catch":
        game._paddle_y = game._rows - 1
    if name == "Cartpole":
        game._state = game._state._make(fields["state"])
    if name == "MemoryChain":
        game._context = np.array(fields["context"][: game._num_bits])
    for prefix, generator in _generators(env).items():
        legacy_random.restore(generator, *(fields[each] for each in legacy_random.names(prefix)))


def _is_noisy(env: Any) -> bool:
    return "_noise_scale" in vars(env)


def _generators(env: Any) -> dict[str, np.random.RandomState]:
    own = {"rng": game_in(env)._rng} if _GAMES[name_of(env)].has_generator else {}
    return own | ({"noise": env._rng} if _is_noisy(env) else {})
