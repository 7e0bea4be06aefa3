"""Wrappers that check calls, count steps and keep records of episodes."""

import math
import time
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._single.known.wrapper_link import WrapperLink, real, whole, whole_or_nan
from envbatch._single.link import Link, Values, attributes_of

Loaded = tuple[_core.Layer, object]
# By the numbers that the engine has for them.
_KINDS_OF_TOTAL: dict[type, int] = {float: 0, np.float64: 2, np.float32: 4}
_TOTALS_OF_KIND = {kind: total for total, kind in _KINDS_OF_TOTAL.items()}


class PassThrough(WrapperLink):
    def load(self, values: Values) -> Loaded:
        return self.layer("checker", [True, True])


class OrderEnforcing(WrapperLink):
    def load(self, values: Values) -> Loaded:
        return self.layer("checker", [bool(values["_has_reset"])] * 2)


class PassiveEnvChecker(WrapperLink):
    def load(self, values: Values) -> Loaded:
        checks = values["checked_step"], values.get("checked_data_reuse", True)
        # A wrapper's reset may take steps.
        return self.layer("checker", [all(checks), all(checks) and bool(values["checked_reset"])])


class TimeLimit(WrapperLink):
    kept = ("_elapsed_steps",)

    def load(self, values: Values) -> Loaded:
        steps = [real(values, "_max_episode_steps"), whole_or_nan(values, "_elapsed_steps")]
        return self.layer("time_limit", steps)

    def unload(self, values: Values) -> None:
        if not math.isnan(elapsed := self.numbers.item(1)):
            values["_elapsed_steps"] = int(elapsed)


class Statistics(WrapperLink):
    kept = ("episode_count", "episode_start_time", "episode_lengths", "episode_returns")

    def load(self, values: Values) -> Loaded:
        if self.has_edited("_stats_key") and values["_stats_key"] in _keys_below(self):
            raise ValueError(f"the info has {values['_stats_key']!r} already")
        total = values["episode_returns"]
        numbers = [
            whole(values, "episode_count"),
            real(values, "episode_start_time"),
            whole(values, "episode_lengths"),
            float(total) if type(total) is np.float32 else real(values, "episode_returns"),
            _KINDS_OF_TOTAL.get(type(total), 0),
            time.perf_counter() - _core.clock(),
        ]
        return self.layer("statistics", numbers)

    def unload(self, values: Values) -> None:
        count, start, length, total, kind, _ = self.numbers.tolist()
        state = int(count), start, int(length), _TOTALS_OF_KIND[kind](total)
        values.update(zip(self.kept, state, strict=True))

    def info_key(self) -> Any:
        return attributes_of(self.owner())["_stats_key"]

    def note_episode(self, info: Values | None, total: float, length: int, seconds: float) -> None:
        wrapper: Any = self.owner()
        seconds = round(seconds * 1e6) / 1e6  # which is several times as fast as round(seconds, 6)
        wrapper.time_queue.append(seconds)
        wrapper.return_queue.append(total)
        wrapper.length_queue.append(length)
        if info is not None:
            info[wrapper._stats_key] = {"r": total, "l": length, "t": seconds}


class Monitor(WrapperLink):
    kept = ("needs_reset", "total_steps", "rewards")

    def load(self, values: Values) -> Loaded:
        if values["reset_keywords"]:
            raise ValueError("it has reset_keywords")
        if values["info_keywords"] and not _keys_below(self).isdisjoint(values["info_keywords"]):
            raise ValueError("its info_keywords name another wrapper's statistics")
        flags = bool(values["allow_early_resets"]), bool(values["needs_reset"])
        self._layer, lent = self.layer("monitor", [*flags, whole(values, "total_steps")])
        return self._layer, lent

    def unload(self, values: Values) -> None:
        _, needs_reset, total_steps = self.numbers.tolist()
        values.update(needs_reset=bool(needs_reset), total_steps=int(total_steps))
        _add_rewards(values, *self._layer.take_rewards())

    def note_episode(
        self, info: Values | None, follows_reset: bool, rewards: list[float], last_info: Values
    ) -> None:
        values = attributes_of(self.owner())
        _add_rewards(values, follows_reset, rewards)
        total, length = sum(values["rewards"]), len(values["rewards"])
        seconds = time.time() - values["t_start"]
        row = {"r": round(total, 6), "l": length, "t": round(seconds, 6)}
        row |= {key: last_info[key] for key in values["info_keywords"]}
        row |= values["current_reset_info"]
        for name, value in (("returns", total), ("lengths", length), ("times", seconds)):
            values[f"episode_{name}"].append(value)
        if values["results_writer"]:
            values["results_writer"].write_row(row)
        if info is not None:
            info["episode"] = row


def _add_rewards(values: Values, follows_reset: bool, rewards: list[float]) -> None:
    if follows_reset:
        values["rewards"] = []
    values["rewards"] += rewards


def _keys_below(link: Link) -> set[Any]:
    """Those under which the wrappers inside it report episodes."""
    if (inner := link.inner) is None:
        return set()
    keys = _keys_below(inner)
    if isinstance(inner, Statistics | Monitor):
        keys.add(attributes_of(inner.owner()).get("_stats_key", "episode"))
    return keys
