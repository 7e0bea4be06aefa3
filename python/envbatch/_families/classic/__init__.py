"""Gymnasium's classic control."""

from collections.abc import Mapping

from gymnasium.envs.registration import EnvSpec

from envbatch._families.classic import envpool, learning
from envbatch._families.classic.envs import ROWS
from envbatch._families.learner_defaults import LearnerDefaults
from envbatch._families.row_family import RowFamily
from envbatch._support.specs import entry_point_of


class _Classic(RowFamily):
    envpool_tasks = envpool.TASKS

    def learner_defaults_of(self, spec: EnvSpec) -> Mapping[str, LearnerDefaults]:
        return learning.DEFAULTS | learning.BY_TASK.get(self._rows[entry_point_of(spec)].kind, {})


FAMILY = _Classic("classic control", ROWS, sample_ids=("CartPole-v1", "Pendulum-v1"))
