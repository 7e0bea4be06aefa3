"""Wrappers for Atari games."""

import math

import numpy as np

from envbatch._single.known.frames import MOST_FRAMES
from envbatch._single.known.functions import Loaded
from envbatch._single.known.wrapper_link import WrapperLink, real, whole, whole_or_nan
from envbatch._single.link import Values


class StickyActions(WrapperLink):
    kept = ("_sticky_action",)

    def load(self, values: Values) -> Loaded:
        numbers = real(values, "action_repeat_probability"), whole_or_nan(values, "_sticky_action")
        return self.layer("sticky_actions", [*numbers])

    def unload(self, values: Values) -> None:
        if not math.isnan(action := self.numbers.item(1)):
            values["_sticky_action"] = int(action)


class NoopReset(WrapperLink):
    def load(self, values: Values) -> Loaded:
        whole(values, "noop_action", 0, 0)
        name = "override_num_noops"
        fixed = 0 if values[name] is None else whole(values, name, 1, MOST_FRAMES)
        return self.layer("noop_reset", [whole(values, "noop_max", 1, MOST_FRAMES), fixed])


class FireReset(WrapperLink):
    def load(self, values: Values) -> Loaded:
        return self.layer("fire_reset", [])


class EpisodicLife(WrapperLink):
    kept = ("lives", "was_real_done")

    def load(self, values: Values) -> Loaded:
        return self.layer("episodic_life", [real(values, "lives"), bool(values["was_real_done"])])

    def unload(self, values: Values) -> None:
        lives, game_is_over = self.numbers.tolist()
        values.update(lives=int(lives), was_real_done=bool(game_is_over))


class Preprocessing(WrapperLink):
    kept = ("lives", "game_over")

    def load(self, values: Values) -> Loaded:
        width, height = values["screen_size"]
        is_grey = bool(values["grayscale_obs"])
        channels = (1,) * bool(values["grayscale_newaxis"]) if is_grey else (3,)
        like = np.empty((height, width, *channels), np.float32 if values["scale_obs"] else np.uint8)
        numbers = [
            whole(values, "noop_max", 0, MOST_FRAMES),
            whole(values, "frame_skip", 1, MOST_FRAMES),
            bool(values["terminal_on_life_loss"]),
            is_grey,
            real(values, "lives"),
            bool(values["game_over"]),
        ]
        later, earlier = values["obs_buffer"]
        return self.layer("preprocessing", numbers, later, earlier, like)

    def unload(self, values: Values) -> None:
        lives, game_over = self.numbers[4:].tolist()
        values.update(lives=int(lives), game_over=bool(game_over))
