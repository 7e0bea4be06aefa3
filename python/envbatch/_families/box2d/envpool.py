"""Box2D's envs under EnvPool's names."""

import numpy as np

from envbatch._families.envpool_task import EnvPoolTask, Options

# EnvPool holds it as a float32.
_LAP = float(np.float32(0.95))


class _Racer(EnvPoolTask):
    def arguments(self, options: Options) -> tuple[dict[str, float], set[str]]:
        name = "lap_complete_percent"
        return ({} if options[name] == _LAP else {name: options[name]}), {name}


def _options(steps: int, threshold: float, **others: object) -> Options:
    return {"max_episode_steps": steps, "reward_threshold": threshold, **others}


def _walker(steps: int, is_hardcore: bool) -> EnvPoolTask:
    options = _options(steps, 300.0, hardcore=is_hardcore)
    return EnvPoolTask("BipedalWalker-v3", options, renamed={"hardcore": "hardcore"})


TASKS = {
    f"{name}-v{version}": task
    for name, task in {
        "LunarLander": EnvPoolTask("LunarLander-v3", _options(1000, 200.0)),
        "LunarLanderContinuous": EnvPoolTask("LunarLanderContinuous-v3", _options(1000, 200.0)),
        "CarRacing": _Racer("CarRacing-v3", _options(1000, 900.0, lap_complete_percent=_LAP)),
    }.items()
    for version in (2, 3)
} | {"BipedalWalker-v3": _walker(1600, False), "BipedalWalkerHardcore-v3": _walker(2000, True)}
