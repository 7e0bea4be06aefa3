"""The flags that say which envs to make, and how they join a stored recipe."""

import ast
import dataclasses
import importlib
import json
import sys
from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families import family_of
from envbatch._make.ids import find_spec
from envbatch._recipe import Recipe, WrapperRecipe, differences, ids, known_wrappers
from envbatch._recipe.reading import wrapper_of
from envbatch._recipe.recipe import NO_LIMIT
from envbatch._recipe.values import encoded
from envbatch._support.inputs import one_of, whole_number
from envbatch._support.physics import arguments_for, precision_in
from envbatch._vector.settings import AUTORESET_MODES

WAY_OUT = (
    "Give what is missing with the env's id, --env-arg or --wrapper, which replaces all the stored "
    "wrappers. Or make the envs in Python."
)
_WORDS = {"true": True, "false": False, "none": None, "null": None}


@dataclasses.dataclass(frozen=True)
class EnvFlags:
    """None, or no arguments, leaves the recipe as it is."""

    env_id: str | None = None
    arguments: Sequence[str] = ()
    preset: str | None = None
    wrappers: Sequence[str] | None = None
    autoreset_mode: str | None = None
    exact: bool | None = None
    physics: str | None = None
    precision: str | None = None

    def applied_to(self, stored: Recipe | None) -> Recipe | None:
        """None if neither says what the envs are."""
        if stored is None and self.env_id is None:
            return None
        recipe = stored or Recipe(())
        if self.env_id is not None:
            recipe = recipe.with_id(find_spec(self.env_id))
        arguments = parse_assignments("--env-arg", self.arguments)
        if "max_episode_steps" in arguments:
            limit = arguments.pop("max_episode_steps")
            limit = whole_number(
                "max_episode_steps", NO_LIMIT if limit is None else limit, NO_LIMIT
            )
            recipe = recipe.with_each(max_episode_steps=limit)
        recipe = recipe.with_arguments({name: encoded(each) for name, each in arguments.items()})
        if self.physics is not None or self.precision is not None:
            recipe = self._with_physics(recipe)
        if self.preset is not None:
            recipe = recipe.with_each(preset=self.preset.strip().lower())
        if self.wrappers is not None:
            recipe = _with_wrappers(recipe, self.wrappers)
        if self.autoreset_mode is not None:
            mode = one_of("--autoreset-mode", self.autoreset_mode, AUTORESET_MODES)
            recipe = dataclasses.replace(recipe, autoreset_mode=mode.value)
        return recipe if self.exact is None else dataclasses.replace(recipe, exact=self.exact)

    def _with_physics(self, recipe: Recipe) -> Recipe:
        stored = recipe.envs[0].precision if recipe.envs else None
        physics = self.physics or ("fast" if stored else "reference")
        kept = stored if precision_in({"physics": physics}) else None
        precision = precision_in({"physics": physics, "precision": self.precision or kept})
        for env in recipe.envs if precision else ():
            require_fast_physics(ids.find_stored(env.id))
        return recipe.on_reference_physics().with_arguments(arguments_for(precision))


def require_fast_physics(spec: EnvSpec) -> None:
    if not family_of(spec).has_fast_physics:
        raise ValueError(f"--physics fast is for tasks on MuJoCo, and {spec.id} is not one.")


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr, flush=True)


def note_differences(stored: Recipe | None, recipe: Recipe) -> None:
    if stored is not None and stored.envs and (found := differences(stored, recipe)):
        note(f"the agent was trained with {'; '.join(found)}.")


def parse_assignments(flag: str, assignments: Sequence[str]) -> dict[str, Any]:
    """A value is JSON or a Python literal, or else it is text."""
    values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or not name.strip():
            raise ValueError(f"{flag} takes NAME=VALUE, not {assignment!r}.")
        values[name.strip()] = _value_of(text.strip())
    return values


def _value_of(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError):
            pass
    return _WORDS.get(text.lower(), text)


def _with_wrappers(recipe: Recipe, calls: Sequence[str]) -> Recipe:
    single: list[WrapperRecipe] = []
    vector: list[WrapperRecipe] = []
    # A wrapper that is named again keeps the statistics that the agent depends on.
    gathered = [each for each in recipe.vector_wrappers if each.statistics is not None]
    for call in calls:
        wrapper, wraps_vector_env = _parse_wrapper(call)
        if vector and not wraps_vector_env:
            raise ValueError(
                f"{wrapper.short_name} wraps single envs, so it must come before "
                f"{vector[0].short_name}, which wraps the whole batch."
            )
        places = [n for n, each in enumerate(gathered) if each.short_name == wrapper.short_name]
        if places and wraps_vector_env:
            earlier = gathered.pop(places[0])
            wrapper = dataclasses.replace(
                wrapper, statistics=earlier.statistics, frozen=earlier.frozen
            )
        (vector if wraps_vector_env else single).append(wrapper)
    return recipe.with_each(wrappers=tuple(single), unrecorded=()).with_vector_wrappers(vector)


def _parse_wrapper(call: str) -> tuple[WrapperRecipe, bool]:
    """Also says whether it wraps a vector env."""
    name, bracket, rest = call.strip().partition("(")
    module, _, own = name.strip().rpartition(":")
    if not module:
        kind = known_wrappers.find(known_wrappers.full_name(own))
    elif (kind := getattr(importlib.import_module(module), own, None)) is None:
        raise ValueError(f"The module {module} has no {own!r}.")
    try:
        parsed = ast.parse(f"wrapper({rest}" if bracket else "wrapper()", mode="eval").body
        if not isinstance(parsed, ast.Call) or not all(each.arg for each in parsed.keywords):
            raise SyntaxError
        args = [_literal(each) for each in parsed.args]
        kwargs = {str(each.arg): _literal(each.value) for each in parsed.keywords}
    except (SyntaxError, ValueError):
        raise ValueError(
            "--wrapper takes a name, perhaps with plain values in brackets, such as "
            f"'FrameStackObservation(stack_size=4)', not {call!r}."
        ) from None
    wrapper = wrapper_of(kind, *args, **kwargs)
    if wrapper.arguments is None:
        raise ValueError(f"{call} has more arguments than {wrapper.short_name} takes.")
    wraps_vector_env = isinstance(kind, type) and issubclass(kind, gymnasium.vector.VectorEnv)
    return dataclasses.replace(wrapper, trusted_class=kind if module else None), wraps_vector_env


def _literal(node: ast.expr) -> Any:
    """A bare word, as in `padding_type=zero`, is text: a shell takes the quotes off."""
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        items = [_literal(each) for each in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)
    return ast.literal_eval(node)
