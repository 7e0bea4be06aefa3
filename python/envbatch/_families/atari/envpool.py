"""Atari games under EnvPool's names. The `envpool` preset makes their frames."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.envpool_task import (
    EnvPoolTask,
    EnvPoolView,
    Flags,
    Options,
    Rows,
    any_values,
)
from envbatch._vector.results import Info, StepResult

_OPTIONS = {
    "max_episode_steps": 27_000,
    "stack_num": 4,
    "frame_skip": 4,
    "noop_max": 30,
    "zero_discount_on_life_loss": False,
    "episodic_life": False,
    "reward_clip": False,
    "use_fire_reset": True,
    "img_height": 84,
    "img_width": 84,
    "task": "",
    "mode": -1,
    "difficulty": -1,
    "full_action_space": False,
    "repeat_action_probability": 0.0,
    "use_inter_area_resize": True,
    "gray_scale": True,
}
_SAME_NAME = (
    "stack_num",
    "noop_max",
    "episodic_life",
    "use_fire_reset",
    "img_height",
    "img_width",
    "mode",
    "difficulty",
    "full_action_space",
    "repeat_action_probability",
)
_RENAMED = {
    **{name: name for name in _SAME_NAME},
    "frame_skip": "frameskip",
    "gray_scale": "grayscale",
    "task": "game",
}
_OF_THE_VIEW = {"reward_clip", "zero_discount_on_life_loss"}


class _AtariView(EnvPoolView):
    info_spaces = {  # noqa: RUF012
        "lives": any_values(np.int32),
        "reward": any_values(np.float32),
        "terminated": Discrete(2),
        "ram": any_values(np.uint8, 128),
    }
    # Without it, the game would go on with its next life.
    ending = {**EnvPoolView.ending, "is_over": np.ones(1, np.uint8)}  # noqa: RUF012

    def __init__(self, envs: NativeVectorEnv, options: Options) -> None:
        super().__init__(envs, options)
        self._options = options
        self._lives = np.zeros(envs.num_envs, np.int64)

    def rewards(self, rewards: NDArray[Any]) -> NDArray[np.float32]:
        # The engine does not clip them, because the info has them as they were.
        return super().rewards(np.sign(rewards) if self._options["reward_clip"] else rewards)

    def infos(self, result: StepResult, rows: Rows, is_first: Flags) -> Info:
        _, rewards, _, truncated, info = result
        has_ended = info["game_over"].astype(np.int32)
        if truncated.any():
            # The info's flag is also set by the time limit. The game's own is not.
            cut_off = np.arange(self._envs.num_envs, dtype=np.uint32)[rows][truncated]
            has_ended[truncated] = self._envs._pool.read(["game_over"], cut_off)["game_over"]
        return {
            "lives": info["lives"].astype(np.int32),
            "reward": rewards.astype(np.float32),
            "terminated": has_ended,
            "ram": info["ram"],
        }

    def discounts(self, result: StepResult, rows: Rows, is_first: Flags) -> NDArray[np.float32]:
        discounts = super().discounts(result, rows, is_first)
        if self._options["zero_discount_on_life_loss"]:
            lives = result[4]["lives"]
            discounts *= is_first | (lives == self._lives[rows])
            self._lives[rows] = lives
        return discounts

    def steps_kept(self, result: StepResult, elapsed: NDArray[np.int32]) -> Any:
        return elapsed * ~result[4]["game_over"]


class _Game(EnvPoolTask):
    def arguments(self, options: Options) -> tuple[dict[str, Any], set[str]]:
        arguments, followed = super().arguments(options)
        arguments |= {name: None for name in ("mode", "difficulty") if options[name] == -1}
        # EnvPool limits a game in steps, whatever the frame skip.
        arguments |= {"preset": "envpool", "max_num_frames_per_episode": None}
        return arguments | {"ram_info": True, "score_info": True}, followed | _OF_THE_VIEW


TASKS = {
    f"{''.join(map(str.capitalize, game.split('_')))}-v5": _Game(
        f"ALE/{game.title().replace('_', '')}-v5", _OPTIONS | {"task": game}, _AtariView, _RENAMED
    )
    for game in _core.atari_games()
}
