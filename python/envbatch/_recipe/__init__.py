"""A recipe says, as plain data, how some envs were made, so that they can be made again.

Runs, agents, datasets and exports all store one. docs/formats.md describes its JSON.
"""

from envbatch._recipe.building import make_envs, obstacles_to
from envbatch._recipe.comparing import differences
from envbatch._recipe.keeping import KeepsRecipe
from envbatch._recipe.reading import recipe_of, recipe_of_spec
from envbatch._recipe.recipe import EnvRecipe, Recipe, WrapperRecipe

__all__ = [
    "EnvRecipe",
    "KeepsRecipe",
    "Recipe",
    "WrapperRecipe",
    "differences",
    "make_envs",
    "obstacles_to",
    "recipe_of",
    "recipe_of_spec",
]
