"""Gymnasium's toy text."""

from envbatch._families.row_family import RowFamily
from envbatch._families.toy_text.envpool import TASKS
from envbatch._families.toy_text.envs import ROWS

FAMILY = RowFamily("toy text", ROWS, sample_ids=("Blackjack-v1", "Taxi-v4"))
FAMILY.envpool_tasks = TASKS
