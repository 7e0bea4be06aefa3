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
from gymnasium.envs.registration import EnvSpec

from envbatch._recipe import EnvRecipe, Recipe, recipe_of_spec
from envbatch._recipe.building import NotRebuildableError
from envbatch._recipe.exporting import as_spec
from envbatch._support.extras import require_extra
from envbatch.replay._batches import Episode
from envbatch.replay._experience import Experience
from envbatch.replay._layout import Layout

# In the metadata of an export.
_RECIPE_KEY = "envbatch_recipe"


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
    recipe = dataset.env_spec and recipe_of_spec(dataset.env_spec)
    if stored := dataset.storage.metadata.get(_RECIPE_KEY):
        recipe = Recipe.from_json(json.loads(stored))
    env_id = recipe.envs[0].id if recipe and len(recipe.envs) == 1 else None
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
    spaces = dataset.observation_space, dataset.action_space
    return Layout(*spaces, env_id=env_id, recipe=recipe), episodes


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
        "env": None if "env" in metadata else _env_spec(dataset),
        "jpeg_encoding": False,  # which is lossy
    }
    try:
        with warnings.catch_warnings():
            # One for each piece of optional metadata.
            warnings.filterwarnings("ignore", r".* is (set to )?None", UserWarning)
            made = minari.create_dataset_from_buffers(
                dataset_id, map(buffer_of, dataset.episodes()), **settings | metadata
            )
        if dataset.recipe is not None and dataset.recipe["envs"]:
            made.storage.update_metadata({_RECIPE_KEY: json.dumps(dataset.recipe)})
        return made
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _env_spec(dataset: Experience) -> EnvSpec | None:
    """The spec from which Minari makes the dataset's env again, if there is one."""
    recipe = dataset._recipe
    if recipe is None and dataset.env_id is not None:
        recipe = Recipe((EnvRecipe(dataset.env_id),))
    if recipe is None or not recipe.envs:
        return None
    try:
        spec = as_spec(recipe)
        _require_usable(spec, dataset)
    except NotRebuildableError as reason:
        problem = str(reason)
    else:
        if dataset._recipe is not None:
            return spec
        warnings.warn(
            f"The dataset records only the id {spec.id}, so the export names that env without "
            "arguments or wrappers. Pass env= if it had any.",
            stacklevel=4,
        )
        return spec
    warnings.warn(f"The export names no env for Minari to recover. {problem}", stacklevel=4)
    return None


def _require_usable(spec: EnvSpec, dataset: Experience) -> None:
    try:
        # Minari stores it as JSON, which has no arrays and turns tuples into lists.
        stored = EnvSpec.from_json(spec.to_json())
        with contextlib.closing(gymnasium.make(stored)) as env:
            made = env.observation_space, env.action_space
    except (AssertionError, ImportError, TypeError, ValueError, gymnasium.error.Error) as error:
        raise NotRebuildableError(f"Gymnasium cannot make it from JSON: {error}") from None
    if made != (dataset.observation_space, dataset.action_space):
        raise NotRebuildableError(f"Gymnasium's {spec.id} has other spaces than the dataset.")


def _import_minari() -> Any:
    require_extra("data", "minari", "h5py")
    import minari

    return minari


def _folder_of(dataset_id: str) -> Path:
    from minari.storage import get_dataset_path

    return Path(get_dataset_path(dataset_id))
