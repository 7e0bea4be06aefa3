"""The libraries that the presets name, each as a vector env.

DreamerV3 is too heavy to install and RLlib needs Ray, so their preprocessing is restated
here on ale-py, OpenCV and Pillow. A long test also plays RLlib itself.
"""

import functools

import ale_py
import cv2
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, TransformObservation
from PIL import Image


def wrapped(wrap, env_id, num_envs, mode=AutoresetMode.NEXT_STEP, **base_arguments):
    def make():
        return wrap(gymnasium.make(env_id, frameskip=1, disable_env_checker=True, **base_arguments))

    return SyncVectorEnv([make] * num_envs, autoreset_mode=mode)


def gymnasium_wrappers(env, stack=4, padding="reset", **options):
    env = AtariPreprocessing(env, **options)
    return FrameStackObservation(env, stack, padding_type=padding) if stack else env


def sb3_wrappers(env, **options):
    from stable_baselines3.common.atari_wrappers import AtariWrapper

    return AtariWrapper(env, **options)


def rllib_wrappers(env, dim=64, framestack=None, grayscale=True):
    # RLlib has the same wrappers as Stable-Baselines3, in another order.
    from stable_baselines3.common import atari_wrappers as sb3

    def shrink(image):
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if grayscale else image
        image = cv2.resize(image, (dim, dim), interpolation=cv2.INTER_AREA)
        return image.reshape(dim, dim, -1).astype(np.float32) / 128 - 1

    def space(frames):
        return Box(-1, 1, (dim, dim, frames * (1 if grayscale else 3)), np.float32)

    env = sb3.MaxAndSkipEnv(TransformObservation(env, shrink, space(1)))
    env = sb3.EpisodicLifeEnv(sb3.NoopResetEnv(env))
    if "FIRE" in env.unwrapped.get_action_meanings():
        env = sb3.FireResetEnv(env)
    if not framestack:
        return env
    side_by_side = functools.partial(np.concatenate, axis=-1)
    env = FrameStackObservation(env, framestack)
    return TransformObservation(env, side_by_side, space(framestack))


class Dreamer(gymnasium.Env):
    """DreamerV3's `atari` configuration, with the cap reported as a truncation."""

    def __init__(self, game, size=(96, 96), grey=True, length=108_000):
        self.game, self.size, self.grey, self.length = game, size, grey, length
        self.observation_space = Box(0, 255, (*size, 1 if grey else 3), np.uint8)
        self.action_space = Discrete(18)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
            self.ale = ale_py.ALEInterface()
            self.ale.setInt("random_seed", int(self.random.integers(0, 2**31)))
            self.ale.loadROM(ale_py.roms.get_rom_path(self.game))
        self.ale.reset_game()
        for _ in range(self.random.integers(31)):
            self.ale.act(0)
            if self.ale.game_over():
                self.ale.reset_game()
        self.screens, self.frames = [self.ale.getScreenRGB()] * 2, 0
        return self._image(), {}

    def step(self, action):
        reward = 0.0
        for frame in range(4):
            reward += self.ale.act(action)
            self.frames += 1
            if frame >= 2:
                self.screens = [self.screens[1], self.ale.getScreenRGB()]
            if self.ale.game_over() or self.frames >= self.length:
                break
        return self._image(), reward, self.ale.game_over(), self.frames >= self.length, {}

    def _image(self):
        pooled = Image.fromarray(np.maximum(*self.screens))
        image = np.array(pooled.resize(self.size[::-1], Image.BILINEAR))
        if not self.grey:
            return image
        weights = np.array([0.299, 0.587, 1 - (0.299 + 0.587)])
        return (image * weights).sum(-1, keepdims=True).astype(np.uint8)


def dreamer(game, num_envs, **options):
    return SyncVectorEnv([functools.partial(Dreamer, game, **options)] * num_envs)


class EnvPool:
    """EnvPool takes its seed when it is made, and has other dtypes and infos."""

    def __init__(self, name, num_envs, **options):
        import envpool

        self.make = functools.partial(
            envpool.make_gymnasium, f"{name}-v5", num_envs=num_envs, num_threads=1, **options
        )
        self.envs, self.num_envs, self.metadata = self.make(seed=0), num_envs, {}
        self.single_observation_space = self.envs.single_observation_space
        self.single_action_space = self.envs.single_action_space
        batch = functools.partial(gymnasium.vector.utils.batch_space, n=num_envs)
        self.observation_space = batch(self.single_observation_space)
        self.action_space = batch(self.single_action_space)

    def reset(self, seed, options):
        if seed != 0:
            self.envs = self.make(seed=seed)
        observations, info = self.envs.reset()
        return observations, self._info(info)

    def step(self, actions):
        observations, rewards, terminated, truncated, info = self.envs.step(actions)
        return observations, rewards.astype(np.float64), terminated, truncated, self._info(info)

    def _info(self, info):
        return {"lives": info["lives"].astype(np.int64), "ram": info["ram"]}
