"""Starts or resumes a run in its folder, and holds the folder meanwhile."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from envbatch._recipe import Recipe, differences
from envbatch._support import files
from envbatch._support.folder_lock import FolderLock
from envbatch.learn import _agent_files
from envbatch.learn._settings import read_config, recipe_in
from envbatch.learn._training import checkpoints, older_runs
from envbatch.learn._training.logs import TABLE
from envbatch.learn._training.run import Run
from envbatch.learn._training.training import Training

_CONFIG = "config.json"
# Settings that change only how fast a run goes.
_FREE_SETTINGS = ("compile", "cuda_graphs", "bf16")


@contextlib.contextmanager
def opened(training: Training[Any], run: Run, folder: Path) -> Iterator[int | None]:
    """If a checkpoint was restored, gives the length that the log had at that time."""
    ranks, config = training.ranks, _config_of(training, run)

    def hold() -> None:
        if run.resume and not (folder / _CONFIG).is_file():
            raise FileNotFoundError(f"{folder} holds no run to resume: it has no {_CONFIG}.")
        if ranks.is_leader:
            held.enter_context(FolderLock(folder, "run"))

    def restore() -> int | None:
        if not run.resume:
            return None
        stored = read_config(folder)
        _require_same(stored, config, training, folder)
        if (checkpoint := checkpoints.latest(folder)) is None:
            return None
        if stored.get("recipe") is None and training.groups:
            older_runs.require_same_wrappers(checkpoint, training.groups[0])
        return checkpoints.restore(training, checkpoint, run.allow_pickle)

    def claim() -> None:
        if not run.resume:
            _require_unused(folder)
        if log_bytes is None:
            _agent_files.prepare(folder, overwrite=False)
        else:
            # A kill may have come between the checkpoint and the agent's own files.
            tell_agent_its_envs(training, run)
            training.agent.save(folder, overwrite=True)
        files.replace(folder / _CONFIG, (json.dumps(config, indent=1) + "\n").encode())
        if run.resume:
            checkpoints.keep_only(checkpoints.latest(folder), folder)
        _agent_files.clear_leftovers(folder)

    with contextlib.ExitStack() as held:
        ranks.together(hold)
        log_bytes = ranks.together(restore)
        ranks.together(lambda: claim() if ranks.is_leader else None)
        yield log_bytes


def tell_agent_its_envs(training: Training[Any], run: Run) -> None:
    training.agent._recipe = _recipe_of(training, run) or training.agent._recipe


def _recipe_of(training: Training[Any], run: Run) -> Recipe | None:
    if run._recipe is not None or not training.recipes:
        return run._recipe
    first, *others = training.recipes
    unlike = [each for other in others for each in differences(first, other)]
    if not unlike:
        return first
    return first.with_each(unrecorded=(f"another vector env beside it ({'; '.join(unlike)})",))


def _config_of(training: Training[Any], run: Run) -> dict[str, Any]:
    recipe = _recipe_of(training, run)
    if recipe is not None and training.groups:
        recipe = recipe.as_it_began()
    config: dict[str, Any] = training.agent._config()
    return config | {
        "env_id": getattr(training.groups[0].spec, "id", None) if training.groups else None,
        "num_envs": sum(envs.num_envs for envs in training.groups) or None,
        "steps": training.total,
        **run._config,
        "recipe": None if recipe is None else recipe.to_json(),
    }


def _require_unused(folder: Path) -> None:
    if (folder / TABLE).exists() or (folder / _CONFIG).exists():
        raise FileExistsError(f"{folder} already holds a run. Resume it, or choose another folder.")
    # A run deletes every checkpoint but its newest, and these may be another program's.
    for checkpoint in checkpoints.folders_in(folder):
        raise FileExistsError(
            f"{folder} already holds a run, or at least {checkpoint.name}. Choose another folder."
        )


def _require_same(
    stored: Mapping[str, Any], config: Mapping[str, Any], training: Training[Any], folder: Path
) -> None:
    # Offline, the env is only for scoring.
    is_online = bool(training.groups)
    before, now = (recipe_in(each) if is_online else None for each in (stored, config))

    def essentials(values: Mapping[str, Any]) -> dict[str, Any]:
        names = ["algorithm", "num_envs", *["env_id"] * (is_online and before is None)]
        return {name: values.get(name) for name in names} | dict(values.get("settings", {}))

    given = essentials(json.loads(json.dumps(config)))
    found = [
        f"{name}={value!r}, not {given.get(name)!r}"
        for name, value in essentials(stored).items()
        if name not in _FREE_SETTINGS and value != given.get(name)
    ]
    if before is not None and now is not None:
        found += differences(before, now)
    if found:
        raise ValueError(f"The run in {folder} has {'; '.join(found)}.")
