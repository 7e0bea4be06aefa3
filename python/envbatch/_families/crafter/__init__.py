"""Crafter. Its package has ids only in OpenAI Gym, so the same names are registered here."""

import importlib.util
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families.crafter import learning, reference, score
from envbatch._families.crafter.link import GameLink
from envbatch._families.crafter.vector_env import CrafterVectorEnv
from envbatch._families.family import BuiltInFamily, Order
from envbatch._support.specs import entry_point_of

_IS_REWARDED = {"CrafterReward-v1": True, "CrafterNoReward-v1": False}
_TIME_LIMIT = 10_000


class _Crafter(BuiltInFamily):
    name = extra = "crafter"
    sample_ids = ("CrafterReward-v1",)
    sample_arguments = MappingProxyType({"area": (6, 7)})
    bench_sizes = (16,)
    learner_defaults = learning.DEFAULTS
    episodes_to_score = 100
    is_scored_natively = True

    def serves(self, spec: EnvSpec) -> bool:
        return entry_point_of(spec) == reference.ENTRY_POINT

    def listing(self) -> tuple[str, Mapping[str, str]]:
        if importlib.util.find_spec("crafter") is None:
            return 'Crafter needs its extra: pip install "envbatch[crafter]".', {}
        return "Crafter, with the `crafter` extra:", dict.fromkeys(self.ids(), "")

    def make(self, order: Order) -> CrafterVectorEnv:
        return CrafterVectorEnv(order.spec, order.settings, [{}])

    def env_links(self) -> Mapping[str, type[GameLink]]:
        return {reference.ENTRY_POINT: GameLink}

    def summary_of(self, last_infos: Sequence[Mapping[str, Any]]) -> list[str]:
        return score.summary_of([info["achievements"] for info in last_infos])


def _register_ids() -> None:
    for env_id, is_rewarded in _IS_REWARDED.items():
        # Scripts often have an env of their own under these names.
        if env_id not in gymnasium.registry:
            gymnasium.registry[env_id] = EnvSpec(
                env_id,
                reference.ENTRY_POINT,
                max_episode_steps=_TIME_LIMIT,
                kwargs={"reward": is_rewarded},
            )


_register_ids()
FAMILY = _Crafter()
