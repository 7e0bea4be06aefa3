"""The Gymnasium envs that stand behind a native batch. None plays a part in its steps.

They check the arguments and supply spaces, default constants, tables, methods and the renderer.
"""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._backends.native.rows import NotNative, Row
from envbatch._single import building
from envbatch._support.inputs import whole_number

ReferenceEnv = gymnasium.Env[Any, Any]


def make_reference_envs(
    spec: EnvSpec, row: Row, maps: Sequence[Mapping[str, Any]]
) -> list[ReferenceEnv]:
    """One for each map, which is a few arguments on top of the spec's."""
    arguments = dict(spec.kwargs)
    arguments.pop("disable_env_checker", None)
    time_limit = arguments.pop("max_episode_steps", None)
    if time_limit not in (None, -1):
        time_limit = whole_number("max_episode_steps", time_limit, 1)

    # These two wrappers would have to see every reset, and the engine does their jobs.
    bare = dataclasses.replace(spec, kwargs={}, order_enforce=False, disable_env_checker=True)
    with building.in_python():
        envs = [gymnasium.make(bare, time_limit, **{**arguments, **extra}) for extra in maps]

    reference = envs[0].unwrapped
    render_modes = reference.metadata["render_modes"]
    if arguments.get("render_mode") not in (None, *render_modes):
        raise NotNative(
            f"The native {spec.id} has the render modes {render_modes}, "
            f"not {arguments['render_mode']!r}."
        )
    # A later Gymnasium may add an argument that changes the dynamics.
    for name, parameter in inspect.signature(type(reference)).parameters.items():
        is_known = name == "render_mode" or name in row.arguments
        if not is_known and arguments.get(name, parameter.default) is not parameter.default:
            raise NotNative(f"The native {spec.id} does not support the argument {name!r}.")
    return envs
