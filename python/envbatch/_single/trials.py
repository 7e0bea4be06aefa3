"""Wrappers from a release that we have not tested are first played beside their native layers."""

import copy
import dataclasses
import functools
import importlib.metadata
import re
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.utils.env_checker import data_equivalence

from envbatch._single.link import Options, Trial, link_of

# The first and last of each package's releases that the tests have run with.
TESTED = {"gymnasium": ((1, 3), (1, 4)), "stable_baselines3": ((2, 9), (2, 9))}

# As it is before `install`, which would lift both envs.
_MAKE = gymnasium.make
_STEPS = 60
_GAME = "ALE/Breakout-v5", {"frameskip": 1, "max_num_frames_per_episode": 150}
_LIVES = "ALE/Breakout-v5", {"frameskip": 20}
_PICTURES = "ALE/Breakout-v5", {"max_episode_steps": 25}
_NUMBERS = "Pendulum-v1", {"max_episode_steps": 7}
_ENDINGS = "CartPole-v1", {"max_episode_steps": 25}
# The env to try each wrapper on, and the wrapper's arguments. The rest take none, and `_ENDINGS`.
_CASES: dict[str, tuple[tuple[str, dict[str, Any]], tuple[Any, ...]]] = {
    "AtariPreprocessing": (_GAME, ()),
    "AtariWrapper": (_GAME, ()),
    "ClipAction": (_NUMBERS, ()),
    "ClipReward": (_NUMBERS, (-3.0, -1.0)),
    "ClipRewardEnv": (_NUMBERS, ()),
    "DtypeObservation": (_NUMBERS, (np.float64,)),
    "EpisodicLifeEnv": (_LIVES, ()),
    "FireResetEnv": (_PICTURES, ()),
    "FrameStackObservation": (_ENDINGS, (3,)),
    "GrayscaleObservation": (_PICTURES, ()),
    "NoopResetEnv": (_PICTURES, (5,)),
    "RepeatAction": (_ENDINGS, (4,)),
    "RescaleAction": (_NUMBERS, (np.float32(0), np.float32(1))),
    "RescaleObservation": (_NUMBERS, (np.float32(0), np.float32(1))),
    "ReshapeObservation": (_ENDINGS, ((2, 2),)),
    "ResizeObservation": (_PICTURES, ((50, 60),)),
    "StickyActionEnv": (_PICTURES, (0.5,)),
    "TimeLimit": (_ENDINGS, (9,)),
    "TransformObservation": (_ENDINGS, (np.negative, None)),
    "TransformReward": (_NUMBERS, (abs,)),
    "WarpFrame": (_PICTURES, ()),
}
_DOUBTS: dict[type, str | None] = {}
_Lifter = Callable[[Any, Options], Any]


def doubt_about(plain: type, own: Trial | None, lift: _Lifter, creator_for: _Lifter) -> str | None:
    package = plain.__module__.partition(".")[0]
    if not issubclass(plain, gymnasium.Wrapper) or _is_tested(package, own):
        return None
    if plain not in _DOUBTS:
        _DOUBTS[plain] = None  # so that the trial can lift it
        try:
            agrees = _agrees(plain, own, lift, creator_for)
        except Exception:
            agrees = False
        if not agrees:
            _DOUBTS[plain] = f"that of {package} {_version(package)} is not the one that we know"
    return _DOUBTS[plain]


@functools.cache
def _version(package: str) -> str:
    return importlib.metadata.version(package)


def _is_tested(package: str, own: Trial | None) -> bool:
    first, last = own.tested if own else TESTED[package]
    return first <= tuple(map(int, re.findall(r"\d+", _version(package))[:2])) <= last


def _agrees(plain: type, own: Trial | None, lift: _Lifter, creator_for: _Lifter) -> bool:
    usual = (own.env_id, own.env_arguments) if own else _ENDINGS
    (env_id, settings), arguments = _CASES.get(plain.__name__, (usual, ()))
    if env_id.startswith("ALE/"):
        importlib.import_module("ale_py")
    spec = gymnasium.spec(env_id)
    # The env is native in both, so only the wrappers can differ.
    spec = dataclasses.replace(
        spec, entry_point=creator_for(load_env_creator(str(spec.entry_point)), Options())
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs, ours = (plain(_MAKE(spec, **settings), *arguments) for _ in range(2))
        if link_of(lift(ours, Options())) is None:
            return False
        actions = copy.deepcopy(theirs.action_space)
        actions.seed(0)
        results = [env.reset(seed=0) for env in (theirs, ours)]
        for _ in range(_STEPS):
            for info in (each[-1] for each in results):
                info.get("episode", {}).pop("t", None)
            if not data_equivalence(results[0], results[1], exact=True):
                return False
            has_ended, action = any(results[0][2:4]), actions.sample()
            results = [env.reset() if has_ended else env.step(action) for env in (theirs, ours)]
    return True
