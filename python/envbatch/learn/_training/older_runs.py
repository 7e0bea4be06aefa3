"""Runs whose config has version 1 name only their env's id. Their checkpoints show more."""

import contextlib
import dataclasses
import re
from pathlib import Path
from typing import Any

from envbatch._recipe import Recipe, make_envs, statistics
from envbatch._recipe.reading import layers_of
from envbatch._vector.snapshots import PICKLED_MAGIC
from envbatch.learn._training import checkpoints

_WRAPPER_HEADER = re.compile(rb"envbatch-snapshot \d+ wrapper:(\w+) ")
# An agent plays alike with and without these.
_UNSEEN_BY_AGENTS = {"NormalizeReward", "RecordEpisodeStatistics", "RecordVideo"}


def require_same_wrappers(checkpoint: Path, envs: Any) -> None:
    _require_wrappers(checkpoint, {type(each).__name__ for each in layers_of(envs)})


def completed(recipe: Recipe, folder: Path, is_same_env: bool) -> Recipe:
    """The recipe with the run's statistics, unless the run shows that it was of other envs."""
    if (checkpoint := checkpoints.latest(folder)) is None:
        return recipe
    names = {each.short_name for each in recipe.vector_wrappers}
    _require_wrappers(checkpoint, names | _UNSEEN_BY_AGENTS)
    saved = checkpoints.statistics_in(checkpoint, 0)
    wrappers = []
    for wrapper in recipe.vector_wrappers:
        places = [
            n for n, each in enumerate(saved) if statistics.wrapper_name(each) == wrapper.short_name
        ]
        wrappers.append(
            dataclasses.replace(wrapper, statistics=saved.pop(places[0])) if places else wrapper
        )
    if is_same_env:
        _require_same_rules(recipe, checkpoint)
    return recipe.with_vector_wrappers(wrappers)


def _require_wrappers(checkpoint: Path, present: set[str]) -> None:
    snapshot = checkpoints.first_snapshot_in(checkpoint) or b""
    shown = {name.decode() for name in _WRAPPER_HEADER.findall(snapshot)}
    shown |= {statistics.wrapper_name(each) for each in checkpoints.statistics_in(checkpoint, 0)}
    if missing := sorted(shown - present):
        raise ValueError(
            f"The run in {checkpoint.parent} records no recipe, but its checkpoint shows that its "
            f"envs had {' and '.join(missing)}. Wrap them as they were; a command takes --wrapper."
        )


def _require_same_rules(recipe: Recipe, checkpoint: Path) -> None:
    """A native snapshot fits only an env with the same map, model or preprocessing."""
    snapshot = checkpoints.first_snapshot_in(checkpoint)
    if snapshot is None or PICKLED_MAGIC in snapshot:
        return
    with contextlib.closing(make_envs(recipe.with_vector_wrappers(()), 1)) as envs:
        try:
            if envs.backend == "native":
                envs.restore([snapshot[snapshot.rfind(b"envbatch-snapshot ") :]])
        except ValueError as error:
            raise ValueError(
                f"The run in {checkpoint.parent} records no recipe, but its checkpoint shows that "
                f"its envs had other arguments. Give them with --env-arg or --preset. ({error})"
            ) from None
