"""A saved replay or a dataset, which docs/formats.md describes. Reading one runs no code."""

import contextlib
import io
import json
import re
import secrets
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support import files
from envbatch._support.inputs import whole_number
from envbatch.replay._layout import Columns, Formats, Layout, row_bytes

_VERSION = 2
MANIFEST = "replay.json"
_CHUNK_BYTES = 32 << 20
_OUR_FILE = re.compile(r"(steps|extras|state)-\d+-[0-9a-f]{8}\.np[yz]")


@dataclass(frozen=True)
class Chunk:
    """A file, which never changes once it is written."""

    file: str
    first: int
    rows: int
    bytes: int
    crc32: int


@dataclass
class Manifest:
    # Tells a later save of the same store from another store.
    identity: str
    layout: Layout
    extra_formats: Formats
    chunk_rows: int
    begin: int
    end: int
    steps: list[Chunk]
    extras: list[Chunk]
    # What only a replay has.
    replay: dict[str, Any] | None = None
    state: Chunk | None = None

    def chunks(self) -> list[Chunk]:
        return [*self.steps, *self.extras, *([self.state] if self.state else [])]


def chunk_rows_for(layout: Layout, extras: Formats) -> int:
    return max(1, _CHUNK_BYTES // (row_bytes(layout.formats) + row_bytes(extras)))


def spans(begin: int, end: int, chunk_rows: int) -> Iterator[tuple[int, int]]:
    """The first row and the end of each chunk."""
    for start in range(begin - begin % chunk_rows, end if begin < end else 0, chunk_rows):
        yield max(start, begin), min(start + chunk_rows, end)


def prepare(folder: Path, identity: str, overwrite: bool) -> None:
    if not overwrite and (folder / MANIFEST).exists():
        with contextlib.suppress(ValueError):
            if read_manifest(folder).identity == identity:
                return
        raise FileExistsError(f"{folder} already holds another replay or dataset.")
    folder.mkdir(parents=True, exist_ok=True)


def write_chunk(folder: Path, group: str, first: int, columns: Columns) -> Chunk:
    rows = len(next(iter(columns.values())))
    formats = {name: (array.dtype, array.shape[1:]) for name, array in columns.items()}
    record = np.empty((), _record_dtype(group, formats, rows))
    for name, array in zip(record.dtype.names or (), columns.values(), strict=True):
        record[name] = array
    np.save(content := io.BytesIO(), record, allow_pickle=False)
    return _write(folder, f"{group}-{first}-{secrets.token_hex(4)}.npy", first, rows, content)


def write_state(folder: Path, arrays: Mapping[str, NDArray[Any]]) -> Chunk:
    np.savez(content := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return _write(folder, f"state-0-{secrets.token_hex(4)}.npz", 0, 0, content)


def commit(folder: Path, manifest: Manifest) -> None:
    description = {
        "format": "envbatch-replay",
        "version": _VERSION,
        **vars(manifest),
        "layout": manifest.layout.describe(),
        "extra_formats": {
            name: [dtype.name, shape] for name, (dtype, shape) in manifest.extra_formats.items()
        },
    }
    files.replace(folder / MANIFEST, json.dumps(description, indent=1, default=asdict).encode())


def sweep(folder: Path) -> None:
    """Deletes the files of earlier and of unfinished saves."""
    manifest = read_manifest(folder).chunks() if (folder / MANIFEST).exists() else []
    kept = {chunk.file for chunk in manifest}
    for path in [*folder.iterdir()]:
        is_staged = path.name.startswith(f".{MANIFEST}.") and path.suffix == ".part"
        if is_staged or (_OUR_FILE.fullmatch(path.name) and path.name not in kept):
            files.discard(path)


@contextlib.contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:  # NumPy's and zipfile's parsers raise nearly anything
        if " is damaged: " in str(error):
            raise
        raise ValueError(f"{path} is damaged: {error!r}") from None


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise FileNotFoundError(f"{folder} holds no replay or dataset: it has no {MANIFEST}.")
    with naming_damage(path):
        description = json.loads(path.read_bytes())
        version = whole_number("version", description["version"], 1)
    if version > _VERSION:
        raise ValueError(f"{folder} has format version {version}, which needs a newer envbatch.")
    with naming_damage(path):
        manifest = Manifest(
            str(description["identity"]),
            Layout.from_description(description["layout"]),
            {name: _format_from(*each) for name, each in description["extra_formats"].items()},
            whole_number("chunk_rows", description["chunk_rows"], 1, 2**62),
            whole_number("begin", description["begin"], 0),
            whole_number("end", description["end"], description["begin"], 2**62),
            [_chunk_from(each) for each in description["steps"]],
            [_chunk_from(each) for each in description["extras"]],
            description["replay"],
            description["state"] and _chunk_from(description["state"]),
        )
        for chunks in [manifest.steps, *[manifest.extras] * bool(manifest.extra_formats)]:
            wanted = spans(manifest.begin, manifest.end, manifest.chunk_rows)
            for chunk, (first, end) in zip(chunks, wanted, strict=True):
                if chunk.first > first or chunk.first + chunk.rows != end:
                    raise ValueError(f"{chunk.file} does not hold rows {first} to {end}")
    return manifest


def map_columns(
    folder: Path, manifest: Manifest, verify: bool
) -> Iterator[tuple[int, Columns, Columns]]:
    """For each chunk, its first row, and read-only arrays of its steps and of its extras."""
    for number, steps in enumerate(manifest.steps):
        first = max(steps.first, manifest.begin)
        groups = [_map_chunk(folder, "steps", steps, manifest.layout.formats, first, verify), {}]
        if formats := manifest.extra_formats:
            groups[1] = _map_chunk(
                folder, "extras", manifest.extras[number], formats, first, verify
            )
        yield first, groups[0], groups[1]


def read_state(folder: Path, chunk: Chunk) -> dict[str, NDArray[Any]]:
    with np.load(
        io.BytesIO(_map(folder, chunk, verify=True).tobytes()), allow_pickle=False
    ) as file:
        return dict(file)


def _record_dtype(group: str, formats: Formats, rows: int) -> np.dtype[Any]:
    # The names of extras are the user's text, so the file numbers them.
    names = [f"extra{number}" for number in range(len(formats))] if group == "extras" else formats
    fields = zip(names, formats.values(), strict=True)
    return np.dtype([(name, dtype, (rows, *shape)) for name, (dtype, shape) in fields])


def _write(folder: Path, name: str, first: int, rows: int, content: io.BytesIO) -> Chunk:
    files.write_new(folder / name, view := content.getbuffer())
    return Chunk(name, first, rows, len(view), zlib.crc32(view))


def _chunk_from(description: Mapping[str, Any]) -> Chunk:
    chunk = Chunk(**description)
    if not _OUR_FILE.fullmatch(chunk.file):
        raise ValueError(f"{chunk.file!r} is not the name of a chunk")
    for name in ("first", "rows", "bytes"):
        whole_number(name, getattr(chunk, name), int(name == "bytes"))
    return chunk


def _format_from(dtype: str, shape: list[int]) -> tuple[np.dtype[Any], tuple[int, ...]]:
    if np.dtype(dtype).kind not in "biuf":
        raise ValueError(f"an extra cannot be of the type {dtype}")
    return np.dtype(dtype), tuple(whole_number("A size", size, 0) for size in shape)


def _map(folder: Path, chunk: Chunk, verify: bool) -> NDArray[np.uint8]:
    path = folder / chunk.file
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing.")
    if (size := path.stat().st_size) != chunk.bytes:
        raise ValueError(f"{path} is damaged: it has {size:,} bytes, not {chunk.bytes:,}.")
    with path.open("rb") as file:
        # Read, not mapped, so that checking does not add the file to this process's memory.
        checksum = 0
        while verify and (block := file.read(1 << 20)):
            checksum = zlib.crc32(block, checksum)
        if verify and checksum != chunk.crc32:
            raise ValueError(f"{path} is damaged: its checksum is wrong.")
        return np.frombuffer(files.mapped(file, size), np.uint8)  # type: ignore[call-overload, no-any-return, unused-ignore]


def _map_chunk(
    folder: Path, group: str, chunk: Chunk, formats: Formats, first: int, verify: bool
) -> Columns:
    content = _map(folder, chunk, verify)
    dtype = _record_dtype(group, formats, chunk.rows)
    with naming_damage(folder / chunk.file):
        header = io.BytesIO(content[: max(0, len(content) - dtype.itemsize)].tobytes())
        np.lib.format.read_magic(header)
        if np.lib.format.read_array_header_1_0(header, max_header_size=1 << 16)[2] != dtype:
            raise ValueError(f"its arrays are not those that {MANIFEST} describes")
        record = np.ndarray((), dtype, content, header.tell())
    arrays = [record[name][first - chunk.first :] for name in dtype.names or ()]
    return dict(zip(formats, arrays, strict=True))
