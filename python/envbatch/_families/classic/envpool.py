"""Classic control under EnvPool's names."""

import numpy as np

from envbatch._families.envpool_task import EnvPoolTask, EnvPoolView, Flags, Rows, any_values
from envbatch._vector.results import Info, StepResult


class _AcrobotView(EnvPoolView):
    info_spaces = {"state": any_values(np.float32, 2)}  # noqa: RUF012

    def infos(self, result: StepResult, rows: Rows, is_first: Flags) -> Info:
        # The two angles. To read them from the engine would wait for every env in flight.
        cosines, sines = result[0][:, 0:4:2], result[0][:, 1:4:2]
        return {"state": np.arctan2(sines, cosines)}


def _task(
    env_id: str, steps: int, threshold: float, view: type[EnvPoolView] = EnvPoolView
) -> EnvPoolTask:
    return EnvPoolTask(env_id, {"max_episode_steps": steps, "reward_threshold": threshold}, view)


TASKS = {
    task.env_id: task
    for task in (
        _task("CartPole-v0", 200, 195.0),
        _task("CartPole-v1", 500, 475.0),
        EnvPoolTask("Pendulum-v1", {"max_episode_steps": 200, "version": 1}),
        _task("MountainCar-v0", 200, -110.0),
        _task("MountainCarContinuous-v0", 999, 90.0),
        _task("Acrobot-v1", 500, -100.0, _AcrobotView),
    )
}
TASKS |= {f"phys2d/{name}": TASKS[name] for name in ("CartPole-v0", "CartPole-v1")}
