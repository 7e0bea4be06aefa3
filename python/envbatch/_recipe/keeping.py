"""What agents, replays and datasets offer because they keep a recipe."""

from typing import Any, ClassVar

from envbatch._recipe.building import make_envs
from envbatch._recipe.recipe import Recipe


class KeepsRecipe:
    """The base of whatever remembers the envs that its experience came from."""

    # What `make_envs` says when there is no recipe.
    _NO_RECIPE: ClassVar[str]
    _recipe: Recipe | None

    @property
    def recipe(self) -> dict[str, Any] | None:
        """How the envs of its experience were made, as JSON data, or None if unknown."""
        return None if self._recipe is None else self._recipe.to_json()

    def make_envs(self, num_envs: int = 1, **options: Any) -> Any:
        """Envs like those of its recipe, with any normalising statistics loaded and frozen.

        The options are further keywords of `make_vec`, such as `render_mode`.
        """
        if self._recipe is None:
            raise ValueError(self._NO_RECIPE)
        return make_envs(self._recipe.with_frozen_statistics(), num_envs, **options)
