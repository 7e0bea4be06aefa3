"""A run's config and checkpoints, which docs/formats.md describes."""

import contextlib
import json
import re
import shutil
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from envbatch._support import files
from envbatch.learn import _agent_files
from envbatch.learn._run import Run
from envbatch.learn._settings import read_config
from envbatch.learn._training import Training
from envbatch.wrappers._base import has_whole_contract

_VERSION = 1
_CONFIG, _MARK, _TENSORS = "config.json", "checkpoint.json", "state.safetensors"
# Settings that change only how fast a run goes.
_FREE_SETTINGS = ("compile", "cuda_graphs", "bf16")


def open_run(training: Training[Any], run: Run, folder: Path) -> int | None:
    """Starts or resumes. If a checkpoint was restored, gives the length of the log at that time."""
    env_ids = [getattr(envs.spec, "id", None) for envs in training.groups]
    config = training.agent._config() | {
        "env_id": env_ids[0] if env_ids else None,
        "num_envs": sum(envs.num_envs for envs in training.groups) or None,
        "steps": training.total,
        **run._config,
    }
    ranks = training.ranks

    def find_checkpoint() -> Path | None:
        if not run.resume:
            return None
        if not (folder / _CONFIG).is_file():
            raise FileNotFoundError(f"{folder} holds no run to resume: it has no {_CONFIG}.")
        _require_same(read_config(folder), config, folder)
        return next(reversed(_whole_checkpoints(folder)), None)

    def claim() -> None:
        is_used = (folder / "progress.csv").exists() or _whole_checkpoints(folder)
        if not run.resume and (is_used or (folder / _CONFIG).exists()):
            raise FileExistsError(
                f"{folder} already holds a run. Resume it, or choose another folder."
            )
        if checkpoint is None:
            _agent_files.prepare(folder, overwrite=False)
        else:
            # A kill may have come between the checkpoint and the agent's own files.
            training.agent.save(folder, overwrite=True)
        files.replace(folder / _CONFIG, (json.dumps(config, indent=1) + "\n").encode())

    checkpoint = ranks.together(find_checkpoint)
    log_bytes = ranks.together(
        lambda: _restore(training, checkpoint, run.allow_pickle) if checkpoint else None
    )
    ranks.together(lambda: claim() if ranks.leads else None)
    return log_bytes


def save(training: Training[Any], run_folder: Path, log_bytes: int) -> None:
    arrays = _prefixed("returns", training.returns.state()) | _snapshots(training)
    arrays |= _prefixed("loop", training.state()) | {
        "generator": training.generator.get_state().numpy()
    }
    everyones = training.ranks.everyones(arrays)
    training.ranks.together(
        lambda: _write(training, run_folder, log_bytes, everyones) if training.ranks.leads else None
    )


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
        for name, wrapper in training.statistics():
            wrapper.save(folder / name)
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
    for other in _checkpoint_folders(run_folder):
        if other != folder:
            shutil.rmtree(other)


def _restore(training: Training[Any], folder: Path, allow_pickle: bool) -> int:
    agent, tensors = training.agent, _agent_files.read_tensors(folder / _TENSORS)
    with _naming_damage(folder):
        description = json.loads((folder / _MARK).read_bytes())
        version = int(description["version"])
    if version > _VERSION:
        raise ValueError(f"{folder} has format version {version}, which needs a newer envbatch.")
    if (count := description.get("ranks")) != training.ranks.count:
        raise ValueError(f"{folder} is of {count} ranks, not {training.ranks.count}.")
    own = f"rank{training.ranks.rank}"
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
    for name, wrapper in training.statistics():
        wrapper.load(folder / name)
    snapshots = (
        [each.tobytes() for each in np.split(saved["bytes"], saved["ends"])] if saved else []
    )
    are_pickles = any(getattr(envs.unwrapped, "_has_pickles", False) for envs in training.groups)
    can_restore = bool(saved) and all(map(has_whole_contract, training.groups))
    if not can_restore or (are_pickles and not allow_pickle):
        reason = "are pickles, which need allow_pickle" if can_restore else "could not be taken"
        warnings.warn(f"The envs start new episodes, as their snapshots {reason}.", stacklevel=2)
        return False
    for envs in training.groups:
        own, snapshots = snapshots[: envs.num_envs], snapshots[envs.num_envs :]
        envs.restore(own, allow_pickle=allow_pickle)  # type: ignore[attr-defined]
    return True


def _require_same(saved: Mapping[str, Any], config: Mapping[str, Any], folder: Path) -> None:
    def essentials(values: Mapping[str, Any]) -> dict[str, Any]:
        # Offline, the env is only for scoring.
        names = ["algorithm", "num_envs", *["env_id"] * bool(values.get("num_envs"))]
        return {name: values.get(name) for name in names} | dict(values.get("settings", {}))

    now = essentials(json.loads(json.dumps(config)))
    for name, value in essentials(saved).items():
        if name not in _FREE_SETTINGS and value != now.get(name):
            raise ValueError(f"The run in {folder} has {name}={value!r}, not {now.get(name)!r}.")


def _checkpoint_folders(run_folder: Path) -> list[Path]:
    found = [
        path
        for path in run_folder.glob("checkpoint-*")
        if re.fullmatch(r"checkpoint-\d+", path.name)
    ]
    return sorted(found, key=lambda path: int(path.name.partition("-")[2]))


def _whole_checkpoints(run_folder: Path) -> list[Path]:
    return [path for path in _checkpoint_folders(run_folder) if (path / _MARK).exists()]


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _within(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
    names = [name for name in tensors if name.startswith(f"{prefix}.")]
    return {name.removeprefix(f"{prefix}."): tensors[name].numpy() for name in names}


@contextlib.contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{folder} is damaged, or is of other envs: {error!r}") from None
