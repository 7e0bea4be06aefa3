"""Our entry points for shimmy's ids. They take envbatch's arguments too, and can be pickled.

Stored specs name this module, with the id as the name of an attribute.
"""

import dataclasses
import functools
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families.dm_control import package, suite
from envbatch._families.dm_control.link import choose_fast_physics
from envbatch._families.dm_control.presentation import (
    Presentation,
    presentation_in,
    without_presentation,
)
from envbatch._single.lifting import EnvMaker
from envbatch._single.link import Values
from envbatch._support.physics import precision_in, without_physics

_OURS = f"{__name__}:"


def stock_id_of(spec: EnvSpec) -> str | None:
    """Shimmy's id for the env that this spec makes, whatever id it has itself."""
    maker = spec.entry_point
    if isinstance(maker, str):
        return maker.removeprefix(_OURS) if maker.startswith(_OURS) else None
    if not isinstance(maker, functools.partial):
        return None
    name = getattr(maker.func, "__name__", "")
    if getattr(maker.func, "__module__", "") != "shimmy.registration" or "dm_control" not in name:
        return None
    given = maker.keywords
    if given.keys() == {"domain_name", "task_name"}:
        return suite.Task(given["domain_name"], given["task_name"]).env_id
    own = getattr(gymnasium.registry.get(spec.id), "entry_point", None)
    is_stock = spec.id.startswith(suite.NAMESPACE) and getattr(own, "keywords", None) == given
    return spec.id if is_stock else None


def with_own_entry_point(spec: EnvSpec) -> EnvSpec:
    env_id = None if isinstance(spec.entry_point, str) else stock_id_of(spec)
    # Our entry point goes by the stock id, which someone may have pointed at another env.
    stock = gymnasium.registry.get(env_id or "")
    if stock is None or stock_id_of(stock) != env_id:
        return spec
    return dataclasses.replace(spec, entry_point=f"{_OURS}{env_id}")


@dataclasses.dataclass(frozen=True)
class _Maker(EnvMaker):
    env_id: str

    def construct(self, arguments: Values) -> Any:
        precision, wanted = precision_in(arguments), presentation_in(arguments, self.env_id)
        with package.quietly():
            make_plain: Any = gymnasium.spec(self.env_id).entry_point
            env = make_plain(**without_presentation(without_physics(arguments)))
        if wanted != Presentation():
            from envbatch._families.dm_control.presented import Presented

            env = type(env)(Presented(env._env, wanted), env.render_mode, env.render_kwargs)
        if precision:
            choose_fast_physics(env, precision, self.env_id)
        return env


def __getattr__(name: str) -> _Maker:
    if not name.startswith(suite.NAMESPACE):
        raise AttributeError(name)
    return _Maker(name)
