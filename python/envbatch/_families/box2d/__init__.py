"""Gymnasium's Box2D envs: LunarLander, BipedalWalker and CarRacing."""

from collections.abc import Mapping

from gymnasium.envs.registration import EnvSpec

from envbatch._families.box2d import envpool, learning
from envbatch._families.box2d.link import Box2DLink
from envbatch._families.box2d.tasks import TASKS
from envbatch._families.box2d.vector_env import Box2DVectorEnv
from envbatch._families.family import BuiltInFamily, Order
from envbatch._families.learner_defaults import LearnerDefaults
from envbatch._support.specs import entry_point_of


class _Box2D(BuiltInFamily):
    name = extra = "box2d"
    # The contract's tests expect a seed to repeat its episodes, which Gymnasium's walker does not.
    sample_ids = ("LunarLander-v3", "CarRacing-v3")
    envpool_tasks = envpool.TASKS

    def serves(self, spec: EnvSpec) -> bool:
        return entry_point_of(spec) in TASKS

    def listing(self) -> tuple[str, Mapping[str, str]]:
        heading = "Box2D, with the `box2d` extra and all their arguments:"
        return heading, dict.fromkeys(self.ids(), "")

    def make(self, order: Order) -> Box2DVectorEnv:
        return Box2DVectorEnv(order.spec, order.settings, [{}])

    def env_links(self) -> Mapping[str, type[Box2DLink]]:
        return dict.fromkeys(TASKS, Box2DLink)

    def learner_defaults_of(self, spec: EnvSpec) -> Mapping[str, LearnerDefaults]:
        return learning.DEFAULTS[TASKS[entry_point_of(spec)].row.kind]


FAMILY = _Box2D()
