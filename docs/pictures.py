"""Draws the tutorial's pictures by taking its steps: `make figures`."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import envbatch
import numpy as np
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


def main() -> None:
    random = np.random.default_rng(0)
    draw("random", lambda _: random.integers(2, size=4), steps=11)
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", "ppo", "CartPole-v1", "--seed", "0", "--out", folder]
        subprocess.run([sys.executable, "-m", "envbatch", *command], check=True)
        shutil.copy(Path(folder) / "curve.png", DOCS / "tutorial-curve.png")
        draw("trained", load(folder).predict, steps=400)


if __name__ == "__main__":
    main()
