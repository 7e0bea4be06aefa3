"""Gymnasium's classic control."""

from envbatch._families.classic.envpool import TASKS
from envbatch._families.classic.envs import ROWS
from envbatch._families.classic.learning import DEFAULTS
from envbatch._families.row_family import RowFamily

FAMILY = RowFamily("classic control", ROWS, sample_ids=("CartPole-v1", "Pendulum-v1"))
FAMILY.envpool_tasks = TASKS
FAMILY.learner_defaults = DEFAULTS
