"""Players that get as far as trained agents do, and pairs of envs to play them on."""

import math

import numpy as np
from envbatch._single.link import link_of
from envbatch._tools.check.compare import SideBySide, make_pair
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics
from gymnasium.envs.box2d.lunar_lander import heuristic
from gymnasium.vector import AutoresetMode

LANDER, WALKER, RACER = "LunarLander-v3", "BipedalWalker-v3", "CarRacing-v3"
SMOOTH_LANDER, HARD_WALKER = "LunarLanderContinuous-v3", "BipedalWalkerHardcore-v3"
IDS = (LANDER, WALKER, RACER)


def equal_pair(env_id, num_envs, mode=AutoresetMode.NEXT_STEP, **arguments):
    """Held to equal values, with no tolerance."""
    return SideBySide(*make_pair(env_id, num_envs, mode, backend="native", **arguments), 0)


def driver(env, top_speed=45):
    """Steers for a point some tiles ahead of the nearest."""
    hull, track = env.car.hull, np.array(env.track)[:, 2:]
    nearest = np.hypot(*(track - tuple(hull.position)).T).argmin()
    aside, ahead = hull.GetLocalPoint(tuple(track[(nearest + 4) % len(track)]))
    turn = math.atan2(aside, ahead)
    is_fast = hull.linearVelocity.length > top_speed * (1 - min(abs(turn), 0.5))
    return [turn, 0.3 * (not is_fast), 0.3 * is_fast]


def player_for(env):
    """Takes a Gymnasium env, and gives a function from its observation to an action."""
    env = env.unwrapped
    if hasattr(env, "lander"):
        return lambda observation: np.asarray(heuristic(env, observation), env.action_space.dtype)
    if hasattr(env, "car"):
        return lambda observation: np.array(driver(env), np.float32)
    walker = BipedalWalkerHeuristics()
    walker.a = np.zeros(4)  # the class's own is shared
    return lambda observation: walker.step_heuristic(observation).astype(np.float32)


def play_well(pair, steps, seed=0):
    """Gives the results. Without a seed, it carries on."""
    players = [player_for(env) for env in pair.reference.envs]
    observations = pair.reference._observations if seed is None else pair.reset(seed)[0]
    results = []
    for _ in range(steps):
        actions = [act(each) for act, each in zip(players, observations, strict=True)]
        results.append(pair.step(np.array(actions)))
        observations = pair.reference._observations
    return results


def final_rewards(results):
    return [reward for each in results for reward in each[1][each[2]].tolist()]


def native_steps(env):
    return link_of(env.unwrapped).slot.native_steps
