"""All that recipes need to know of particular families of envs."""

from collections.abc import Mapping
from typing import Any

from gymnasium.envs.registration import EnvSpec

from envbatch._backends.native.rows import NotNative
from envbatch._families.atari.games import is_atari, plan_games

# A plugin's library is code, so a file may not choose it.
ARGUMENTS_THAT_RUN_CODE = ("library",)
FRAME_LIMIT = "max_num_frames_per_episode"

_TRUE_SCORES = {"reward_clipping": False, "episodic_life": False, "life_loss_info": False}


def has_presets(spec: EnvSpec) -> bool:
    return is_atari(spec)


def preset_in(spec: EnvSpec) -> str | None:
    """Of the batch or the single env that has this spec."""
    if not has_presets(spec):
        return None
    is_vector_env = spec.kwargs.get("vectorization_mode") == "vector_entry_point"
    return str(spec.kwargs.get("preset") or ("ale" if is_vector_env else "raw"))


def usual_arguments(registered: EnvSpec, preset: str | None) -> dict[str, Any]:
    """What the env's arguments are if none is given."""
    try:
        planned = plan_games([registered], 1, preset, None, {})[0] if preset else {}
    except NotNative:
        planned = {}
    return registered.kwargs | planned


def for_true_scores(spec: EnvSpec) -> dict[str, Any]:
    """The arguments with which an episode is a whole game, and its rewards are the game's own."""
    return dict(_TRUE_SCORES) if is_atari(spec) else {}


def hides_scores(spec: EnvSpec, preset: str | None, arguments: Mapping[str, Any]) -> bool:
    """Whether an episode's rewards add up to something other than the score of a whole game."""
    values = usual_arguments(spec, preset) | dict(arguments)
    return is_atari(spec) and any(values.get(name) for name in _TRUE_SCORES)


def in_gymnasium(
    spec: EnvSpec, preset: str | None, arguments: dict[str, Any]
) -> dict[str, Any] | None:
    """The keywords with which `gymnasium.make_vec` makes such envs, or None if it cannot."""
    if not is_atari(spec):
        return {"vectorization_mode": "sync" if spec.entry_point else None, **arguments}
    rest = {name: value for name, value in arguments.items() if name not in _TRUE_SCORES}
    if rest.keys() - {FRAME_LIMIT} or any(arguments.get(name) for name in _TRUE_SCORES):
        return None
    if preset in ("ale", None) and spec.vector_entry_point:
        return {"reward_clipping": arguments.get("reward_clipping", True), **rest}
    return {"vectorization_mode": "sync", **rest} if preset in ("raw", None) else None
