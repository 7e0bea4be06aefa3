"""An agent's folder, which docs/formats.md describes. Reading one never runs code from it."""

import json
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from envbatch._support import files
from envbatch._support.folder_lock import FolderLock

VERSION = 4
_DESCRIPTION = "agent.json"
_WEIGHTS = "weights.safetensors"


def prepare(folder: Path, overwrite: bool) -> None:
    """Makes the folder, and raises if an agent could not be saved in it."""
    if not overwrite and any((folder / name).exists() for name in (_DESCRIPTION, _WEIGHTS)):
        raise FileExistsError(f"{folder} already holds an agent. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write(
    folder: Path, description: dict[str, Any], weights: dict[str, Tensor], overwrite: bool
) -> None:
    contents = {
        _WEIGHTS: as_bytes(weights),
        _DESCRIPTION: (json.dumps({"version": VERSION, **description}, indent=1) + "\n").encode(),
    }
    with FolderLock(folder, "agent"):
        prepare(folder, overwrite)
        clear_leftovers(folder)
        files.replace_all(folder, contents)


def clear_leftovers(folder: Path) -> None:
    """Of killed saves. The first release staged an agent's files in a temporary folder."""
    files.clear_staged(folder)
    for path in folder.glob("tmp*/"):
        is_staging = path.is_dir() and re.fullmatch(r"tmp[a-z0-9_]{8}", path.name)
        names = {each.name for each in path.iterdir()} if is_staging else set()
        if names and names <= {_DESCRIPTION, _WEIGHTS} and (folder / "config.json").exists():
            shutil.rmtree(path)


def as_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    # Copies, since safetensors refuses views of one tensor.
    return safetensors.torch.save(
        {name: each.detach().to("cpu", copy=True).contiguous() for name, each in tensors.items()}
    )


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def read(folder: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    if not (folder / _DESCRIPTION).is_file():
        raise FileNotFoundError(f"{folder} holds no agent: it has no {_DESCRIPTION}.")
    try:
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        version = description["version"] = int(description["version"])
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise ValueError(f"{folder / _DESCRIPTION} is damaged: {error!r}") from None
    if not 1 <= version <= VERSION:
        raise ValueError(f"{folder} has format version {version!r}, which needs a newer envbatch.")
    return description, read_tensors(folder / _WEIGHTS)
