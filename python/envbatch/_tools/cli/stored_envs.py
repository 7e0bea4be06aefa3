"""The envs that a saved agent is to play, for `eval` and `collect`."""

from pathlib import Path
from typing import Any

from envbatch._recipe import EnvRecipe, Recipe, ids
from envbatch._tools.cli.env_flags import EnvFlags, note, note_differences


def recipe_for_agent(agent: Any, folder: Path, flags: EnvFlags) -> Recipe:
    from envbatch.learn._settings import read_config
    from envbatch.learn._training import older_runs

    if agent._recipe is not None:
        recipe = flags.applied_to(agent._recipe)
    else:
        config = read_config(folder) if (folder / "config.json").is_file() else {}
        env_id = config.get("env_id")
        recipe = flags.applied_to(None if flags.env_id else plain_recipe(env_id))
    if recipe is None or not recipe.envs:
        raise ValueError(
            f"{folder} does not say which env to play. Give its id, which eval takes as --env-id."
        )
    if agent._recipe is None and config.get("num_envs"):
        is_plain = not flags.arguments and flags.preset is None and recipe.name == env_id
        recipe = older_runs.completed(recipe, folder, is_plain)
        note_missing_recipe(folder)
    elif agent._recipe is None or not agent._recipe.envs:
        note_missing_recipe(folder)
    note_differences(agent._recipe, recipe)
    return recipe.with_frozen_statistics()


def plain_recipe(env_id: Any) -> Recipe | None:
    """For a file that has only an id."""
    return None if env_id is None else Recipe((EnvRecipe(ids.find_stored(str(env_id)).id),))


def note_missing_recipe(folder: Path | str) -> None:
    note(
        f"{folder} does not record how its envs were made. If they had arguments or wrappers, give "
        "those with --env-arg, --preset and --wrapper."
    )
