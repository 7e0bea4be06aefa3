"""An agent's folder, which docs/formats.md describes. Reading one never runs code from it."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from envbatch._support import files

VERSION = 3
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
    prepare(folder, overwrite)
    contents = {
        _WEIGHTS: as_bytes(weights),
        _DESCRIPTION: (json.dumps({"version": VERSION, **description}, indent=1) + "\n").encode(),
    }
    # Both are whole before either takes its place, so a full disk leaves the old agent as it was.
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        for name, content in contents.items():
            files.write_new(Path(staging, name), content)
        for name in contents:
            Path(staging, name).replace(folder / name)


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
        version = int(description["version"])
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise ValueError(f"{folder / _DESCRIPTION} is damaged: {error!r}") from None
    if not 1 <= version <= VERSION:
        raise ValueError(f"{folder} has format version {version!r}, which needs a newer envbatch.")
    return description, read_tensors(folder / _WEIGHTS)
