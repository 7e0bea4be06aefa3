"""The tasks that are native: the suite's benchmarking set, and the quadruped's walk and run."""

from typing import NamedTuple

from envbatch._backends.native.rows import Row

NAMESPACE = "dm_control/"
ROW = Row(
    "shimmy.dm_control_compatibility:DmControlCompatibilityV0",
    "dm_control",
    arguments=("env", "render_kwargs"),
)

_TASKS = {
    "acrobot": "swingup swingup_sparse",
    "ball_in_cup": "catch",
    "cartpole": "balance balance_sparse swingup swingup_sparse",
    "cheetah": "run",
    "finger": "spin turn_easy turn_hard",
    "fish": "swim upright",
    "hopper": "hop stand",
    "humanoid": "run stand walk",
    "manipulator": "bring_ball",
    "pendulum": "swingup",
    "point_mass": "easy",
    "quadruped": "run walk",
    "reacher": "easy hard",
    "swimmer": "swimmer6 swimmer15",
    "walker": "run stand walk",
}
# The arrays of the model that differ from one episode to the next.
LAYOUTS = {
    "finger": ("site_pos",),
    "fish": ("geom_pos",),
    "manipulator": ("body_pos", "body_quat"),
    "reacher": ("geom_pos",),
    "swimmer": ("geom_pos", "light_pos"),
}
# The domains that have fast physics, and the kinds of sensor that their tasks read.
FAST_SENSORS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("acrobot", "cartpole", "pendulum", "point_mass", "reacher"), ()),
    **dict.fromkeys(("cheetah", "humanoid", "walker"), ("SUBTREELINVEL",)),
    "hopper": ("SUBTREELINVEL", "TOUCH"),
    "swimmer": ("VELOCIMETER", "GYRO"),
}


class Task(NamedTuple):
    domain: str
    name: str

    @property
    def env_id(self) -> str:
        return f"{NAMESPACE}{self.domain}-{self.name}-v0"


IDS = {
    task.env_id: task
    for domain, names in _TASKS.items()
    for task in (Task(domain, name) for name in names.split())
}
