"""Episodes from and to Minari's datasets."""

import contextlib
import json
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from envbatch._make.ids import find_spec
from envbatch._support.extras import require_extra
from envbatch.replay._batches import Episode
from envbatch.replay._experience import Experience
from envbatch.replay._layout import Layout


def read(dataset: Any) -> tuple[Layout, Iterator[Episode]]:
    minari = _import_minari()
    if not isinstance(dataset, minari.MinariDataset):
        metadata = _folder_of(str(dataset)) / "data" / "metadata.json"
        # For want of them Minari would make the env, by whatever function the file names.
        needed = {"observation_space", "action_space"}
        if metadata.is_file() and not needed <= json.loads(metadata.read_bytes()).keys():
            raise ValueError(
                f"{metadata} gives no spaces, so opening it runs code that it names. If you trust "
                "it, pass the result of minari.load_dataset."
            )
        dataset = minari.load_dataset(str(dataset))
    env_id = getattr(dataset.env_spec, "id", None)
    episodes = (
        Episode(
            each.observations,
            each.actions,
            each.rewards,
            extras={},
            has_start=True,
            terminated=bool(np.any(each.terminations[-1:])),
            truncated=bool(np.any(each.truncations[-1:])),
        )
        for each in dataset.iterate_episodes()
    )
    return Layout(dataset.observation_space, dataset.action_space, env_id=env_id), episodes


def write(dataset: Experience, dataset_id: str, metadata: dict[str, Any]) -> Any:
    minari, folder = _import_minari(), _folder_of(dataset_id)
    from minari.data_collector import EpisodeBuffer

    minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    if folder.exists():
        raise FileExistsError(f"Minari already has a dataset {dataset_id}, in {folder}.")

    def buffer_of(episode: Episode) -> Any:
        is_last = np.arange(len(episode)) == len(episode) - 1
        return EpisodeBuffer(
            observations=episode.observations,
            actions=episode.actions,
            rewards=episode.rewards,
            terminations=is_last & episode.terminated,
            truncations=is_last & (not episode.terminated),
            infos={},
        )

    settings = {
        "observation_space": dataset.observation_space,
        "action_space": dataset.action_space,
        "env": None if "env" in metadata else _plain_env(dataset),
        "jpeg_encoding": False,  # which is lossy
    }
    try:
        with warnings.catch_warnings():
            # One for each piece of optional metadata.
            warnings.filterwarnings("ignore", r".* is (set to )?None", UserWarning)
            return minari.create_dataset_from_buffers(
                dataset_id, map(buffer_of, dataset.episodes()), **settings | metadata
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _plain_env(dataset: Experience) -> Any:
    """The spec of the dataset's env, if that is registered and has the dataset's spaces."""
    # An id with a colon would import a module.
    if dataset.env_id is None or ":" in dataset.env_id:
        return None
    with contextlib.suppress(ValueError, ImportError, gymnasium.error.Error):
        spec = find_spec(dataset.env_id)
        with contextlib.closing(gymnasium.make(spec)) as env:
            own = dataset.observation_space, dataset.action_space
            return spec if (env.observation_space, env.action_space) == own else None
    return None


def _import_minari() -> Any:
    require_extra("data", "minari", "h5py")
    import minari

    return minari


def _folder_of(dataset_id: str) -> Path:
    from minari.storage import get_dataset_path

    return Path(get_dataset_path(dataset_id))
