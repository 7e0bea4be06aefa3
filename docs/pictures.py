"""Draws the manual's pictures, which needs MUJOCO_GL to be set: `make figures`."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import envbatch
import numpy as np
from envbatch._families.dm_control import suite
from envbatch.learn import load
from matplotlib.image import imsave

DOCS = Path(__file__).parent


def draw(name: str, policy: Callable[[Any], Any], steps: int) -> None:
    with envbatch.make_vec("CartPole-v1", 4, render_mode="rgb_array") as envs:
        observations, _ = envs.reset(seed=1)
        for _ in range(steps):
            observations = envs.step(policy(observations))[0]
        margins = ((2, 2), (2, 2), (0, 0))
        frames = [np.pad(each[140:340, 130:470], margins) for each in envs.render()]
    imsave(DOCS / f"tutorial-{name}.png", np.hstack(frames))


def draw_dm_control() -> None:
    frames = []
    for task in {task.domain: task for task in suite.IDS.values()}.values():
        with envbatch.make_vec(task.env_id, obs_type="pixels", width=112, height=112) as envs:
            frames.append(envs.reset(seed=3)[0][0])
    imsave(
        DOCS / "dm-control.png", np.vstack([np.hstack(frames[at : at + 5]) for at in (0, 5, 10)])
    )


def draw_bsuite() -> None:
    frames = []
    for name in ("catch/0", "deep_sea/0"):
        with envbatch.make_vec(f"bsuite/{name}", 2, render_mode="rgb_array") as envs:
            envs.reset(seed=1)
            for step in range(5):
                envs.step([step % 2, 1])
            frames += [
                np.pad(each, ((4, 4), (4, 4), (0, 0)), constant_values=160)
                for each in envs.render()
            ]
    imsave(DOCS / "bsuite.png", np.hstack(frames))


def draw_minigrid() -> None:
    frames = []
    for name in (
        *("DoorKey-8x8", "LavaCrossingS11N5", "KeyCorridorS4R3"),
        *("MemoryS11", "MultiRoom-N6", "ObstructedMaze-Full"),
    ):
        with envbatch.make_vec(f"MiniGrid-{name}-v0", render_mode="rgb_array") as envs:
            envs.set_attr("tile_size", 150 // envs.get_attr("width")[0])
            envs.reset(seed=1)
            [frame] = envs.render()
        spare = 158 - len(frame)
        margins = [(spare // 2, spare - spare // 2)] * 2
        frames.append(np.pad(frame, [*margins, (0, 0)], constant_values=255))
    imsave(DOCS / "minigrid.png", np.hstack(frames))


def draw_box2d() -> None:
    def last_step(env_id: str, steps: int, action: Any) -> tuple[Any, Any]:
        with envbatch.make_vec(env_id, render_mode="rgb_array") as envs:
            envs.reset(seed=3)
            for step in range(steps):
                observations = envs.step([action(step)])[0]
                frames = envs.render()
            return frames[0], observations[0]

    frames = [
        last_step("LunarLander-v3", 62, lambda step: 2 * (step > 45))[0],
        last_step("BipedalWalkerHardcore-v3", 18, lambda _: [0.6, -0.3, -0.5, 0.3])[0],
        last_step("CarRacing-v3", 105, lambda _: [0, 0.25, 0])[1].repeat(4, 0).repeat(4, 1),
    ]
    margins = [(((404 - len(each)) // 2,) * 2, (2, 2), (0, 0)) for each in frames]
    imsave(DOCS / "box2d.png", np.hstack([*map(np.pad, frames, margins)]))


def draw_crafter() -> None:
    """Four worlds, from morning to night."""
    with envbatch.make_vec("CrafterReward-v1", 4, size=144) as envs:
        envs.reset(seed=3)
        actions = np.random.default_rng(0).choice([1, 2, 3, 4, 5, 5], (170, 4))
        pictures = [envs.step(each)[0] for each in actions]
    frames = [pictures[step][env] for env, step in enumerate((40, 80, 135, 169))]
    imsave(
        DOCS / "crafter.png", np.hstack([np.pad(each, ((2, 2), (2, 2), (0, 0))) for each in frames])
    )


def main() -> None:
    draw_bsuite()
    draw_minigrid()
    draw_dm_control()
    draw_box2d()
    draw_crafter()
    random = np.random.default_rng(0)
    draw("random", lambda _: random.integers(2, size=4), steps=11)
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", "ppo", "CartPole-v1", "--seed", "0", "--out", folder]
        subprocess.run([sys.executable, "-m", "envbatch", *command], check=True)
        shutil.copy(Path(folder) / "curve.png", DOCS / "tutorial-curve.png")
        draw("trained", load(folder).predict, steps=400)


if __name__ == "__main__":
    main()
