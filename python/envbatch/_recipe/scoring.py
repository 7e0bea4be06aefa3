"""The envs on which a trained agent is scored."""

from envbatch._families import family_of
from envbatch._recipe import ids
from envbatch._recipe.recipe import Recipe, WrapperRecipe

_CHANGE_ONLY_REWARDS = (
    "ActionBonus",
    "ClipReward",
    "NormalizeReward",
    "PositionBonus",
    "TransformReward",
    "VectorizeTransformReward",
)


def for_scoring(recipe: Recipe) -> tuple[Recipe, list[str]]:
    """The agent sees and does what it did in training, but earns the env's own rewards.

    It plays on the reference's physics. Also gives the names of the wrappers that are left out.
    """
    recipe = recipe.on_reference_physics()
    inner = recipe.envs[0].wrappers if recipe.envs else ()
    every = [*inner, *recipe.vector_wrappers]
    # BackwardReturn shows the agent its rewards, so the wrappers inside it must stay.
    shown = [place for place, each in enumerate(every) if each.short_name == "BackwardReturn"]
    left_out = [each for each in every[max(shown, default=0) :] if _changes_only_rewards(each)]

    def kept(wrappers: tuple[WrapperRecipe, ...]) -> tuple[WrapperRecipe, ...]:
        return tuple(each for each in wrappers if not any(each is other for other in left_out))

    scored = recipe.with_vector_wrappers(kept(recipe.vector_wrappers)).with_frozen_statistics()
    if all(env.wrappers == inner for env in recipe.envs):
        scored = scored.with_each(wrappers=kept(inner))
    if recipe.envs and (spec := ids.registered(recipe.envs[0].id)):
        scored = scored.with_arguments(dict(family_of(spec).true_score_arguments))
    return scored, [each.short_name for each in left_out]


def hides_scores(recipe: Recipe) -> bool:
    """Whether these are games whose episodes' returns are not their scores."""
    if not recipe.envs or (spec := ids.registered(recipe.envs[0].id)) is None:
        return False
    env = recipe.envs[0]
    is_reshaped = any(map(_changes_only_rewards, [*env.wrappers, *recipe.vector_wrappers]))
    family = family_of(spec)
    given = family.usual_arguments(spec, env.preset) | dict(env.arguments)
    wanted = family.true_score_arguments
    return any(is_reshaped or given.get(name, each) != each for name, each in wanted.items())


def _changes_only_rewards(wrapper: WrapperRecipe) -> bool:
    is_users = wrapper.name.partition(".")[0] not in ("envbatch", "gymnasium", "minigrid")
    return wrapper.short_name in _CHANGE_ONLY_REWARDS and not is_users
