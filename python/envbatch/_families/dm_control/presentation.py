"""The arguments that envbatch adds to every id of DeepMind Control."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from envbatch._support.inputs import one_of, true_or_false, whole_number

PIXELS, STATE = "pixels", "state"
_OBS_TYPES = {name: name for name in (STATE, PIXELS, "both")}
_OF_PICTURES = ("width", "height", "camera_id")
# A step cannot be interrupted.
_MOST_REPEATS = 1000
_MOST_SIDE = 4096
# The quadruped's first camera is too far off to show it.
_CAMERAS = {"quadruped": 2}


@dataclasses.dataclass(frozen=True)
class Presentation:
    # Stored pickles name this class.
    action_repeat: int = 1
    flatten: bool = False
    obs_type: str = STATE
    width: int = 64
    height: int = 64
    camera_id: int | str = 0

    @property
    def has_state(self) -> bool:
        return self.obs_type != PIXELS

    @property
    def has_pixels(self) -> bool:
        return self.obs_type != STATE

    def combined(self, state: Any, pixels: Any) -> Any:
        """The observation, or its spec, from those of its two parts."""
        if not (self.has_state and self.has_pixels):
            return state if self.has_state else pixels
        return {PIXELS: pixels, **({STATE: state} if self.flatten else state)}


_NAMES = [field.name for field in dataclasses.fields(Presentation)]


def presentation_in(arguments: Mapping[str, Any], env_id: str) -> Presentation:
    given = {name: arguments[name] for name in _NAMES if arguments.get(name) is not None}
    domain = env_id.rpartition("/")[2].partition("-")[0]
    wanted = dataclasses.replace(Presentation(camera_id=_CAMERAS.get(domain, 0)), **given)
    camera = wanted.camera_id
    checked = Presentation(
        whole_number("action_repeat", wanted.action_repeat, 1, _MOST_REPEATS),
        true_or_false("flatten", wanted.flatten),
        one_of("obs_type", wanted.obs_type, _OBS_TYPES),
        whole_number("width", wanted.width, 1, _MOST_SIDE),
        whole_number("height", wanted.height, 1, _MOST_SIDE),
        camera if isinstance(camera, str) else whole_number("camera_id", camera, -1),
    )
    if checked.flatten and not checked.has_state:
        raise ValueError("flatten is for the state, and obs_type='pixels' has none.")
    if checked.has_pixels:
        return checked
    if unused := [name for name in _OF_PICTURES if name in given]:
        raise ValueError(
            f"{unused[0]} is for obs_type='pixels' or 'both'. For the frames of render(), pass "
            f"render_kwargs={{{unused[0]!r}: {given[unused[0]]!r}}}."
        )
    return Presentation(checked.action_repeat, checked.flatten)


def without_presentation(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in _NAMES}
