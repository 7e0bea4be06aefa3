"""The three tasks, by entry point."""

from envbatch._families.box2d.lander import Lander
from envbatch._families.box2d.racer import Racer
from envbatch._families.box2d.task import Task
from envbatch._families.box2d.walker import Walker

TASKS: dict[str, Task] = {task.row.entry_point: task for task in (Lander(), Walker(), Racer())}


def task_of_class(plain: type) -> Task:
    return TASKS[f"{plain.__module__}:{plain.__qualname__}"]
