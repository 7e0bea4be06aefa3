"""bsuite's experiments, which have no Gymnasium ids of their own."""

from collections.abc import Mapping

from gymnasium.envs.registration import EnvSpec

from envbatch._families.bsuite import ids
from envbatch._families.bsuite.link import BsuiteLink
from envbatch._families.bsuite.vector_env import BsuiteVectorEnv
from envbatch._families.envpool_task import NO_LIMIT, EnvPoolTask
from envbatch._families.family import BuiltInFamily, Order
from envbatch._families.learner_defaults import LearnerDefaults
from envbatch._support.specs import entry_point_of

_SMALL = {"hidden_sizes": (64, 64)}


class _Bsuite(BuiltInFamily):
    name = extra = "bsuite"
    sample_ids = ("bsuite/catch_noise.8", "bsuite/umbrella_length.2")
    envs_to_check = 16
    bench_sizes = (256,)
    envpool_tasks: Mapping[str, EnvPoolTask] = {
        "Catch-v0": EnvPoolTask(
            "bsuite/catch.0",
            {"max_episode_steps": NO_LIMIT, "height": 10, "width": 5},
            renamed={"height": "rows", "width": "columns"},
        )
    }
    learner_defaults: Mapping[str, LearnerDefaults] = {
        "ppo": LearnerDefaults(128, 200_000, _SMALL),
        "dqn": LearnerDefaults(16, 100_000, _SMALL | {"n_step": 3}),
    }

    def serves(self, spec: EnvSpec) -> bool:
        return entry_point_of(spec) == ids.ENTRY_POINT

    def registered_name(self, name: str) -> str:
        return ids.registered_name(name)

    def listing(self) -> tuple[str, Mapping[str, str]]:
        heading = "bsuite, with the `bsuite` extra and each experiment's range of settings:"
        return heading, {
            f"bsuite/{name}/0": f"to {count - 1}" for name, count in ids.EXPERIMENTS.items()
        }

    def make(self, order: Order) -> BsuiteVectorEnv:
        return BsuiteVectorEnv(order.spec, order.settings, [{}])

    def env_links(self) -> Mapping[str, type[BsuiteLink]]:
        return {ids.ENTRY_POINT: BsuiteLink}


ids.register_all()
FAMILY = _Bsuite()
