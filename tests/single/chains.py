"""Wrappers to build chains from. Each gives the env back as it is if it does not fit it."""

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common import atari_wrappers as atari
from stable_baselines3.common.monitor import Monitor


class Noisy(gymnasium.Wrapper):
    """Draws from the env's generator, and adds to its info."""

    def step(self, action):
        observation, reward, *flags, info = self.env.step(action)
        return observation, reward + self.np_random.normal(), *flags, {**info, "noisy": True}


class Twice(gymnasium.Wrapper):
    def step(self, action):
        first = self.env.step(action)
        return first if first[2] or first[3] else self.env.step(action)


class ShorterLimit(wrappers.TimeLimit):
    def step(self, action):
        self._elapsed_steps += 1
        return super().step(action)


def _if(fits, wrap):
    return lambda env: wrap(env) if fits(env) else env


def _has_box(env):
    return isinstance(env.observation_space, Box) and np.prod(env.observation_space.shape) < 30_000


def _has_floats(env):
    return _has_box(env) and env.observation_space.dtype.kind == "f"


def _has_bounds(env):
    return _has_floats(env) and env.observation_space.is_bounded()


def _is_picture(env, channels=((), (1,), (3,))):
    space = env.observation_space
    return space.dtype == np.uint8 and len(space.shape) > 1 and space.shape[2:] in channels


def _is_colour(env):
    return _is_picture(env, [(3,)])


def _is_game(env):
    return hasattr(env.unwrapped, "ale")


def _is_continuous(env):
    return isinstance(env.action_space, Box)


def _lacks_statistics(env):
    return not env.has_wrapper_attr("episode_returns")


def _is_screen(env):
    return _is_game(env) and env.observation_space.shape == (210, 160, 3)


def _preprocessing(**settings):
    return _if(_is_screen, lambda env: wrappers.AtariPreprocessing(env, noop_max=5, **settings))


def _observations(function):
    return _if(_has_floats, lambda env: wrappers.TransformObservation(env, function, None))


KNOWN = {
    "time limit": lambda env: wrappers.TimeLimit(env, 5),
    "statistics": _if(_lacks_statistics, wrappers.RecordEpisodeStatistics),
    "monitor": Monitor,
    "clip action": _if(_is_continuous, wrappers.ClipAction),
    "rescale action": _if(
        lambda env: _is_continuous(env) and env.action_space.is_bounded(),
        lambda env: wrappers.RescaleAction(env, np.float32(0.1), np.float32(0.8)),
    ),
    "clip reward": lambda env: wrappers.ClipReward(env, -0.7, 0.6),
    "clip reward to whole numbers": lambda env: wrappers.ClipReward(env, None, 1),
    "sign": atari.ClipRewardEnv,
    "normalise reward": lambda env: wrappers.NormalizeReward(env, gamma=0.9),
    "reward function": lambda env: wrappers.TransformReward(env, lambda reward: 3 * reward),
    "normalise": _if(_has_box, wrappers.NormalizeObservation),
    "flatten": wrappers.FlattenObservation,
    "reshape": _if(
        _has_box, lambda env: wrappers.ReshapeObservation(env, (1, *env.observation_space.shape))
    ),
    "float64": _if(_has_box, lambda env: wrappers.DtypeObservation(env, np.float64)),
    "float32": _if(_has_box, lambda env: wrappers.DtypeObservation(env, np.float32)),
    "rescale": _if(
        _has_bounds, lambda env: wrappers.RescaleObservation(env, np.float32(0), np.float32(3))
    ),
    "function": _observations(lambda observation: np.clip(observation, -0.5, 0.5)),
    "stack": _if(
        lambda env: isinstance(env.observation_space, Box | Discrete),
        lambda env: wrappers.FrameStackObservation(env, 3),
    ),
    "stack on zeros": _if(
        _has_box, lambda env: wrappers.FrameStackObservation(env, 2, padding_type="zero")
    ),
    "max and skip": _if(_has_box, lambda env: wrappers.MaxAndSkipObservation(env, 3)),
    "repeat": lambda env: wrappers.RepeatAction(env, 3),
}
FOR_GAMES = {
    "sticky": _if(_is_game, lambda env: atari.StickyActionEnv(env, 0.3)),
    "no-ops": _if(_is_game, lambda env: atari.NoopResetEnv(env, 6)),
    "fire": _if(_is_game, atari.FireResetEnv),
    "life": _if(_is_game, atari.EpisodicLifeEnv),
    "skip": _if(_is_game, atari.MaxAndSkipEnv),
    "warp": _if(_is_colour, lambda env: atari.WarpFrame(env, 50, 40)),
    "resize": _if(_is_picture, lambda env: wrappers.ResizeObservation(env, (84, 70))),
    "grey": _if(_is_colour, wrappers.GrayscaleObservation),
    "grey with an axis": _if(_is_colour, lambda env: wrappers.GrayscaleObservation(env, True)),
    "preprocessing": _preprocessing(),
    "preprocessing by life": _preprocessing(terminal_on_life_loss=True, grayscale_newaxis=True),
    "preprocessing in colour": _preprocessing(
        grayscale_obs=False, scale_obs=True, screen_size=(30, 20), frame_skip=1
    ),
    "sb3's whole set": _if(_is_colour, atari.AtariWrapper),
}
# Known wrappers whose functions give what native code cannot go on with, and unknown ones.
AWKWARD = {
    "float32 rewards": lambda env: wrappers.TransformReward(env, np.float32),
    "another dtype than the space's": _observations(lambda each: each.astype(np.float64) / 3),
    "a function of the env": lambda env: wrappers.TransformReward(
        env, lambda reward: reward + env.get_wrapper_attr("_elapsed_steps")
    ),
    "noisy": Noisy,
    "twice": Twice,
    "a subclass": lambda env: ShorterLimit(env, 9),
}
ALL = KNOWN | FOR_GAMES | AWKWARD


def maker(env_id, names, **arguments):
    def make_env():
        env = gymnasium.make(env_id, **arguments)
        for name in names:
            env = ALL[name](env)
        return env

    return make_env
