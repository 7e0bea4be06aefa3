"""Moves a game between the package's objects and the engine's fields, each a flat array."""

import copy
import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._families.crafter.rules import DIRECTIONS, Rules

Fields = Mapping[str, NDArray[Any]]

_CREATURE = np.dtype([("kind", "u1"), ("pos", "u1", 2), ("health", "u1"), ("count", "<u4")])
# By the engine's number for the kind: its class, and the attribute that its count stands for.
_KINDS = {
    1: ("Cow", None),
    2: ("Zombie", "cooldown"),
    3: ("Skeleton", "reload"),
    4: ("Arrow", "facing"),
    5: ("Plant", "grown"),
}
_WAYS = list(DIRECTIONS.values())
_METERS = {"hunger": "_hunger", "thirst": "_thirst", "fatigue": "_fatigue", "recovery": "_recover"}
_MOST_ITEMS, _MOST_ACHIEVEMENTS = 32, 64


def copy_of(game: Any) -> Any:
    """It shares only the textures."""
    return copy.deepcopy(game, {id(game._textures): game._textures})


def seed_fields(seed: int, episode: int) -> Fields:
    return {"seed": np.array([hash(seed)], np.int64), "episode": np.array([episode], np.int64)}


def fields_of(game: Any, rules: Rules) -> Fields:
    """Only the seed's, for a game that has not been reset."""
    world, player = game._world, game._player
    if player is None:
        return seed_fields(game._seed, game._episode)
    _, words, position, *_ = world.random.get_state()
    chunks = {key: index for index, key in enumerate(_chunk_keys(world))}
    creatures = np.array([_record_of(each) for each in world.objects[1:]], _CREATURE)
    values: dict[str, tuple[Any, Any]] = {
        "steps": (game._step, np.int64),
        "terrain": (world._mat_map, np.uint8),
        "known_chunks": ([chunks[key] for key in world._chunks], np.uint16),
        "creatures": (creatures.view("<u8"), np.uint64),
        "legacy_random_words": (words, np.uint32),
        "legacy_random_position": (position, np.uint32),
        "position": (player.pos, np.int32),
        "facing": (_WAYS.index(tuple(player.facing)), np.uint8),
        "is_asleep": (player.sleeping, np.uint8),
        **{name: (getattr(player, theirs), np.float64) for name, theirs in _METERS.items()},
        "health_felt": (player._last_health, np.int32),
        "health_paid": (game._last_health, np.int32),
        "inventory": (_counts(player.inventory, rules.items, _MOST_ITEMS), np.int32),
        "achievements": (
            _counts(player.achievements, rules.achievements, _MOST_ACHIEVEMENTS),
            np.uint32,
        ),
        "achievements_paid": (
            sum(1 << rules.achievements[name] for name in game._unlocked),
            np.uint64,
        ),
    }
    arrays = {name: np.array(value, dtype).ravel() for name, (value, dtype) in values.items()}
    return {**seed_fields(game._seed, game._episode), **arrays}


def pose(game: Any, rules: Rules, fields: Fields) -> None:
    """Gives the game a new world and player, which are those of the fields."""
    objects, world = importlib.import_module("crafter.objects"), game._world
    game._seed, game._episode, game._step = (
        fields[name].item() for name in ("seed", "episode", "steps")
    )
    world.reset(seed=0)
    words = fields["legacy_random_words"]
    position = min(fields["legacy_random_position"].item(), len(words))
    world.random.set_state(("MT19937", words, position))
    world._mat_map[:] = fields["terrain"].reshape(world.area)
    game._update_time()
    keys = _chunk_keys(world)
    world._chunks.update({keys[index]: set() for index in fields["known_chunks"].tolist()})

    game._player = player = objects.Player(world, fields["position"].tolist())
    world.add(player)
    player.facing, player.sleeping = _WAYS[fields["facing"].item()], bool(fields["is_asleep"])
    for name, theirs in _METERS.items():
        setattr(player, theirs, fields[name].item())
    player.inventory = dict(zip(rules.items, fields["inventory"].tolist(), strict=False))
    player.achievements = dict(
        zip(rules.achievements, fields["achievements"].tolist(), strict=False)
    )
    player._last_health = fields["health_felt"].item()
    game._last_health, paid = fields["health_paid"].item(), fields["achievements_paid"].item()
    game._unlocked = {name for name, index in rules.achievements.items() if paid >> index & 1}

    for kind, spot, health, count in fields["creatures"].view(_CREATURE).tolist():
        name, counted = _KINDS[kind]
        # Those that attack are told whom, and an arrow's direction is set below.
        told = {"Zombie": [player], "Skeleton": [player], "Arrow": [None]}.get(name, [])
        creature = getattr(objects, name)(world, spot.tolist(), *told)
        creature.health = health
        if counted is not None:
            setattr(creature, counted, _WAYS[count] if counted == "facing" else count)
        world.add(creature)


def _record_of(creature: Any) -> tuple[Any, ...]:
    for kind, (name, counted) in _KINDS.items():
        if type(creature).__name__ == name and type(creature).__module__ == "crafter.objects":
            count: Any = 0 if counted is None else getattr(creature, counted)
            count = _WAYS.index(tuple(count)) if counted == "facing" else count
            return kind, creature.pos, creature.health, count
    raise ValueError(f"its world has a {type(creature).__name__}, which the native one lacks")


def _counts(counts: Mapping[str, int], names: Mapping[str, int], size: int) -> list[int]:
    return [counts[name] for name in names] + [0] * (size - len(names))


def _chunk_keys(world: Any) -> list[tuple[int, ...]]:
    xs, ys = (range(0, *each) for each in zip(world.area, world._chunk_size, strict=True))
    return [world.chunk_key((x, y)) for x in xs for y in ys]


def read_fields(pool: Any, env: int) -> Fields:
    names = [name for name, _, _ in pool.fields()]
    columns = pool.read(names, np.array([env], np.uint32))
    return {name: np.ravel(column[0]) for name, column in columns.items()}


def write_fields(pool: Any, fields: Fields, env: int | None) -> None:
    """To one env, or to them all."""
    shapes = {name: shape for name, _, shape in pool.fields()}
    columns = {
        name: np.fromiter([value], object, 1)
        if shapes[name] == (-1,)
        else value.reshape(1, *shapes[name])
        for name, value in fields.items()
    }
    pool.write(columns, None if env is None else np.array([env], np.uint32))
