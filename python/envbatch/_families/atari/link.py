"""A single Atari env: ale-py's own class, over our emulator."""

from collections.abc import Mapping
from typing import Any

from envbatch import _core
from envbatch._families.atari.interface import Interface
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Options, Values

# In the order of AtariEnvOptions in csrc/families/atari/emulator.hpp.
_OBSERVATIONS = ("rgb", "grayscale", "ram")
_INFO = {"lives": 0, "episode_frame_number": 0, "frame_number": 0}
# A step cannot be interrupted.
_MOST_FRAMES = 1000


class AtariLink(EnvLink):
    # Without it, a pickle would hold only the env's arguments.
    outlasts_release = True

    def __init__(self, owner: Any, options: Options) -> None:
        if not isinstance(owner.ale, Interface):
            raise ValueError(
                "it has ale-py's emulator, since it needs sound, a window or a ROM of its own, or "
                "was not made by gymnasium.make inside the env's function"
            )
        super().__init__(owner, options)
        self.describe_infos(dict.fromkeys(_INFO, 1), _INFO, _INFO)

    @classmethod
    def construct(cls, plain: type, arguments: Mapping[str, Any]) -> Any:
        def keep(env: Any, name: str, value: Any) -> None:
            object.__setattr__(env, name, Interface(value) if name == "ale" else value)

        # Its constructor loads the ROM, which must already go to our emulator.
        body = {"__setattr__": keep, "_envbatch_plain": plain}
        env = type(plain.__name__, (plain,), body)(**arguments)
        object.__setattr__(env, "__class__", plain)
        if not isinstance(env.ale, Interface):
            env.ale = env.ale.original
        return env

    def state(self, values: Values) -> Values:
        return {**values, "ale": values["ale"].copy()}

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        interface, skip = values["ale"], values["_frameskip"]
        if not isinstance(interface, Interface) or values["sound_obs"]:
            raise ValueError("its emulator was given a setting that only ale-py's has")
        least, end = skip if isinstance(skip, tuple) else (skip, skip + 1)
        if not 0 < least < end <= _MOST_FRAMES:
            raise ValueError(f"its frame skip is {skip!r}")
        layer = interface.emulator_for(self).layer(
            self.chain,
            _OBSERVATIONS.index(values["_obs_type"]),
            least,
            end,
            [action.value for action in values["_action_set"]],
            values["continuous_action_threshold"] if values["continuous"] else None,
        )
        return layer, None
