"""Pictures that OpenCV shrinks in float32, beside ours. `python shrunk.py FILE` saves them."""

import sys

import ale_py
import cv2
import gymnasium
import numpy as np
from envbatch import make_vec, wrappers

GAME, SIZE = "ALE/Breakout-v5", (55, 34)


def played(envs):
    envs.reset(seed=1)
    actions = np.random.default_rng(0).integers(4, size=(60, envs.num_envs))
    seen = np.array([envs.step(each)[0] for each in actions])
    envs.close()
    return seen


def pictures():
    gymnasium.register_envs(ale_py)
    screens = played(make_vec(GAME, preset="raw"))[:, 0]
    return {
        "OpenCV": np.array(
            [cv2.resize(each, SIZE[::-1], interpolation=cv2.INTER_AREA) for each in screens]
        ),
        "our wrapper": played(wrappers.ResizeObservation(make_vec(GAME, preset="raw"), SIZE))[:, 0],
        "ale-py": played(gymnasium.make_vec(GAME, 3)),
        "our game": played(make_vec(GAME, 3)),
    }


if __name__ == "__main__":
    np.savez(sys.argv[1], **pictures())
