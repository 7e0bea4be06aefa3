"""A run's checkpoints, which docs/formats.md describes."""

import contextlib
import io
import json
import re
import shutil
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from envbatch._recipe import Recipe, WrapperRecipe, statistics
from envbatch._recipe.reading import layers_of
from envbatch._support import files
from envbatch._vector.snapshots import PICKLED_MAGIC
from envbatch.learn import _agent_files
from envbatch.learn._training.training import Training
from envbatch.wrappers._base import Wrapper, has_whole_contract

_VERSION = 1
_MARK, _TENSORS = "checkpoint.json", "state.safetensors"
_STATISTICS_VERSION = 1


def latest(run_folder: Path) -> Path | None:
    whole = [path for path in folders_in(run_folder) if (path / _MARK).exists()]
    return whole[-1] if whole else None


def folders_in(run_folder: Path) -> list[Path]:
    """Whole or not, from the oldest to the newest."""
    found = [
        path
        for path in run_folder.glob("checkpoint-*")
        if re.fullmatch(r"checkpoint-\d+", path.name)
    ]
    return sorted(found, key=lambda path: int(path.name.partition("-")[2]))


def keep_only(kept: Path | None, run_folder: Path) -> None:
    for other in folders_in(run_folder):
        if other != kept:
            files.discard(other)


def save(training: Training[Any], run_folder: Path, log_bytes: int, with_envs: bool) -> None:
    arrays = _prefixed("returns", training.returns.state())
    if with_envs:
        arrays |= _snapshots(training) | _prefixed("loop", training.state())
    arrays["generator"] = training.generator.get_state().numpy()
    everyones = training.ranks.gather(arrays)
    training.ranks.together(
        lambda: (
            _write(training, run_folder, log_bytes, everyones) if training.ranks.is_leader else None
        )
    )


def statistics_in(folder: Path, group: int) -> list[statistics.Statistics]:
    """Those of each normalising wrapper of a group of envs, from the inside outwards."""
    paths = folder.glob(f"statistics-{group}-*.npz")
    found = []
    with _naming_damage(folder):
        # A name ends in how many wrappers are outside this one.
        for path in sorted(paths, key=lambda path: -int(path.stem.rpartition("-")[2])):
            parts: dict[str, dict[str, Any]] = {}
            with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as file:
                for name, _, part in (key.rpartition(".") for key in file if key != "version"):
                    parts.setdefault(name, {})[part] = file[f"{name}.{part}"]
            found.append(statistics.from_json(parts))
    return found


def first_snapshot_in(folder: Path) -> bytes | None:
    saved = _within("rank0.envs", _agent_files.read_tensors(folder / _TENSORS))
    with _naming_damage(folder):
        return saved["bytes"][: saved["ends"][0]].tobytes() if saved else None


def _write_statistics(folder: Path, group: int, envs: Any) -> None:
    for depth, wrapper in enumerate(reversed([*layers_of(envs)])):
        if held := statistics.held_by(wrapper):
            arrays = {
                f"{name}.{part}": getattr(each, part)
                for name, each in held.items()
                for part in statistics.PARTS
            }
            np.savez(content := io.BytesIO(), version=_STATISTICS_VERSION, **arrays)
            files.write_new(folder / f"statistics-{group}-{depth}.npz", content.getvalue())


def _restore_statistics(training: Training[Any], folder: Path) -> None:
    def kinds(every: Any) -> list[str]:
        return [statistics.wrapper_name(each) for each in every]

    for group, envs in enumerate([*training.groups, None]):
        saved = statistics_in(folder, group)
        layers = [each for each in layers_of(envs) if statistics.held_by(each)]
        if len(saved) < len(layers):
            # The first release kept no statistics of Gymnasium's wrappers.
            layers = [each for each in layers if isinstance(each, Wrapper)]
        if kinds(saved) != (ours := kinds(map(statistics.held_by, layers))):
            where = "" if not group else f" for vector env {group} of its list (see --halves)"
            raise ValueError(
                f"The run in {folder.parent} has the statistics of {kinds(saved)}{where}, but "
                f"these envs have {ours}. Resume it with the same wrappers."
            )
        for wrapper, each in zip(layers, saved, strict=True):
            statistics.give(wrapper, each)


def _write(
    training: Training[Any], run_folder: Path, log_bytes: int, by_rank: list[dict[str, Any]]
) -> None:
    agent, folder = training.agent, run_folder / f"checkpoint-{training.done}"
    if (folder / _MARK).exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        training.save_large(folder)
        for group, envs in enumerate(training.groups):
            _write_statistics(folder, group, envs)
        tensors = training.agent_tensors()
        for rank, arrays in enumerate(by_rank):
            own = {name: torch.from_numpy(np.array(array)) for name, array in arrays.items()}
            tensors |= _prefixed(f"rank{rank}", own)
        files.write_new(folder / _TENSORS, _agent_files.as_bytes(tensors))
        description = {
            "version": _VERSION,
            "ranks": len(by_rank),
            "done": training.done,
            "seconds": training.seconds,
            "split": training.stopwatch.seconds,
            "counts": training.counts,
            "steps": agent.steps,
            "updates": agent.updates,
            "device": agent._device.type,
            "random": training.random.bit_generator.state,
            "log_bytes": log_bytes,
        }
        # Last, as a checkpoint counts only once it has this file.
        files.replace(folder / _MARK, json.dumps(description, indent=1).encode())
        files.sync_folder(run_folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    agent.save(run_folder, overwrite=True)
    keep_only(folder, run_folder)


def restore(training: Training[Any], folder: Path, allow_pickle: bool) -> int:
    """Gives the length that the log had at that time."""
    agent, tensors = training.agent, _agent_files.read_tensors(folder / _TENSORS)
    with _naming_damage(folder):
        description = json.loads((folder / _MARK).read_bytes())
        version = int(description["version"])
    if version > _VERSION:
        raise ValueError(f"{folder} has format version {version}, which needs a newer envbatch.")
    if (count := description.get("ranks")) != training.ranks.count:
        raise ValueError(f"{folder} is of {count} ranks, not {training.ranks.count}.")
    own = f"rank{training.ranks.rank}"
    _restore_statistics(training, folder)
    with _naming_damage(folder), torch.no_grad():
        for name, tensor in training.agent_tensors().items():
            tensor.copy_(tensors[name].view(tensor.shape))
        agent.steps, agent.updates = int(description["steps"]), int(description["updates"])
        training.done, training.seconds = int(description["done"]), float(description["seconds"])
        training.stopwatch.seconds.update(description["split"])
        training.counts.update(description["counts"])
        training.random.bit_generator.state = description["random"]
        if description["device"] == agent._device.type:
            training.generator.set_state(tensors[f"{own}.generator"])
        else:
            training.generator.manual_seed(agent._seeds()[2] + training.ranks.rank)
        log_bytes = int(description["log_bytes"])

    episodes_go_on = _restore_envs(training, folder, _within(f"{own}.envs", tensors), allow_pickle)
    if not episodes_go_on:
        training.reset_envs(agent._seeds()[0])
    with _naming_damage(folder):
        training.returns.restore(_within(f"{own}.returns", tensors), episodes_go_on)
        training.restore(folder, _within(f"{own}.loop", tensors) if episodes_go_on else None)
    return log_bytes


def _snapshots(training: Training[Any]) -> dict[str, NDArray[Any]]:
    snapshots: list[bytes] = []
    for envs in training.groups:
        try:
            snapshots += envs.snapshot() if has_whole_contract(envs) else []  # type: ignore[attr-defined]
        except (TypeError, ValueError):
            return {}  # Python envs whose pickle would lose their state
    if len(snapshots) < sum(envs.num_envs for envs in training.groups):
        return {}
    content = np.frombuffer(b"".join(snapshots), np.uint8)
    return {
        "envs.bytes": content,
        "envs.ends": np.cumsum([len(each) for each in snapshots], dtype=int),
    }


def _restore_envs(
    training: Training[Any], folder: Path, saved: Mapping[str, NDArray[Any]], allow_pickle: bool
) -> bool:
    if not training.groups:
        return True
    snapshots = (
        [each.tobytes() for each in np.split(saved["bytes"], saved["ends"])] if saved else []
    )
    can_restore = bool(saved) and all(map(has_whole_contract, training.groups))
    are_pickles = can_restore and PICKLED_MAGIC in snapshots[0]
    if not can_restore or (are_pickles and not allow_pickle):
        reason = "are pickles, which need allow_pickle" if can_restore else "could not be taken"
        inner = {each.short_name for env in training.recipes for each in _inner_wrappers(env)}
        lost = sorted(inner & {"NormalizeObservation", "NormalizeReward"})
        warnings.warn(
            f"The envs start new episodes, as their snapshots {reason}."
            + f" The statistics inside each env's {' and '.join(lost)} start afresh." * bool(lost),
            stacklevel=2,
        )
        return False
    for envs in training.groups:
        own, snapshots = snapshots[: envs.num_envs], snapshots[envs.num_envs :]
        try:
            envs.restore(own, allow_pickle=allow_pickle)  # type: ignore[attr-defined]
        except ValueError as error:
            raise ValueError(f"The envs do not fit the snapshots in {folder}: {error}") from None
    return True


def _inner_wrappers(recipe: Recipe) -> list[WrapperRecipe]:
    return [wrapper for env in recipe.envs for wrapper in env.wrappers]


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _within(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
    names = [name for name in tensors if name.startswith(f"{prefix}.")]
    return {name.removeprefix(f"{prefix}."): tensors[name].numpy() for name in names}


@contextlib.contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, RuntimeError, EOFError, BadZipFile) as error:
        raise ValueError(f"{folder} is damaged, or is of other envs: {error!r}") from None
