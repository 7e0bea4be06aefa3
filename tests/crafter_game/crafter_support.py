"""What Crafter's tests share. Most use small worlds, as the package is slow to make one."""

import envbatch
import numpy as np
from envbatch._families.crafter import transfer
from envbatch._tools.check.compare import SideBySide, make_pair

ID = "CrafterReward-v1"
SMALL = {"area": (14, 15)}
NIGHT = 200


def pair_of(num_envs, *mode, env_id=ID, **arguments):
    return SideBySide(*make_pair(env_id, num_envs, *mode, backend="native", **arguments), 0)


def games_in(pair):
    return [env.unwrapped.game for env in pair.reference.envs]


def rules_of(envs):
    return envs._attributes._rules


def copy_games_to_ours(pair):
    for env, game in enumerate(games_in(pair)):
        transfer.write_fields(pair.ours._pool, transfer.fields_of(game, rules_of(pair.ours)), env)


def assert_same_state(ours, theirs):
    """Of two of the package's games, with what no picture or info shows."""

    def state_of(game):
        world = game._world
        hidden = ("world", "random", "player", "action")
        objects = [
            (type(each), {key: value for key, value in vars(each).items() if key not in hidden})
            for each in world.objects
        ]
        chunks = [(key, sorted(e.pos.tolist() for e in some)) for key, some in world.chunks.items()]
        counts = game._seed, game._episode, game._step, game._last_health, game._unlocked
        return [objects, chunks, counts, world._mat_map, world.daylight, world.random.get_state()]

    np.testing.assert_equal(state_of(ours), state_of(theirs))


def crowd(game, random):
    """Makes its world one in which random actions meet everything within a few steps."""
    from crafter import constants, objects

    world, player = game._world, game._player
    for each in world.objects[1:]:
        world.remove(each)
    floors = [name for name in constants.materials if name != "lava"]
    floors += [*constants.walkable, "grass", "grass", "grass", "table", "furnace"] * 2
    for spot in np.ndindex(world.area):
        world[spot] = "lava" if random.random() < 0.01 else floors[random.integers(len(floors))]
    if any((start := random.integers(world.area)) != player.pos):
        world.move(player, start)
    world[player.pos] = "grass"
    for spot in np.ndindex(world.area):
        if not player.is_free(spot, constants.walkable) or random.random() > 0.3:
            continue
        way = player.all_dirs[random.integers(4)]
        creature = [
            *(objects.Cow(world, spot), objects.Plant(world, spot)) * 2,
            objects.Zombie(world, spot, player),
            objects.Skeleton(world, spot, player),
            objects.Arrow(world, spot, way),
        ][random.integers(7)]
        if isinstance(creature, objects.Plant):
            creature.grown = int(random.integers(290, 330))
        world.add(creature)
    for name in player.inventory:
        player.inventory[name] = int(random.choice([0, 0, 1, 4, 8, 9, 9]))
    player.health, player.sleeping, player._fatigue = 9, random.random() < 0.2, -9
    player.inventory["energy"] = int(random.choice([0, 8, 8, 9]))
    game._step = int(random.integers(900))


def eager_actions(random, steps, num_envs):
    """Mostly moving and working."""
    weights = np.array([1, 4, 4, 4, 4, 14, 0.5, 1, 1, 1, 3, *[1] * 6])
    return random.choice(len(weights), (steps, num_envs), p=weights / weights.sum())


def at_night(num_envs, **arguments):
    envs = envbatch.make_vec(ID, num_envs, **SMALL, **arguments)
    envs.reset(seed=0)
    envs._pool.write({"steps": np.array([NIGHT])}, None)
    return envs
