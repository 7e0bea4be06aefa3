"""What each of two ranks does under torchrun. test_data_parallel.py runs this."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from envbatch import make_vec, wrappers
from envbatch._tools.cli import main
from envbatch.learn import PPO, Run, load
from learning_support import several, small, weights_of
from support import Corners

RANK, FOLDER = int(os.environ["RANK"]), Path(sys.argv[1])


class TwoCorners(Corners):
    """Each rank meets only half of the task."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.corner = self.corner % 2 + 2 * RANK
        return self.picture(self.corner), {}


def stop_on_rank_1(progress):
    if RANK == 1 and progress.steps == 128:
        raise ZeroDivisionError


def terminate_rank_1(progress):
    if RANK == 1 and progress.steps == 192:
        signal.raise_signal(signal.SIGTERM)


def train(envs=None, **keywords):
    agent = small("PPO", observation_scaler="standard", reward_scaler="standard")
    return agent.fit_online(envs or make_vec("CartPole-v1", 4), 256, data_parallel=True, **keywords)


envs = make_vec("CartPole-v1", 4)
whole = train(envs)
with pytest.raises([RuntimeError, ZeroDivisionError][RANK], match=["Rank 1 stopped", None][RANK]):
    train(run=FOLDER / "broken", on_update=stop_on_rank_1)
with pytest.raises(SystemExit) as ended:
    train(run=Run(FOLDER / "broken", resume=True), on_update=terminate_rank_1)
assert (ended.value.code, load(FOLDER / "broken").steps) == (143, 192)
resumed = train(run=Run(FOLDER / "broken", resume=True))
with pytest.raises([FileExistsError, RuntimeError][RANK], match="already holds a run"):
    train(run=FOLDER / "broken")
with pytest.raises(ValueError, match="the same settings, steps and number of envs"):
    train(make_vec("CartPole-v1", 4 + RANK))
with pytest.raises(ValueError, match="Use observation_scaler"):
    train(wrappers.NormalizeObservation(envs))

seer = PPO(device="cpu", encoder="mlp", hidden_sizes=[8], rollout_length=8, reward_scale=1.0)
seer.fit_online(several(TwoCorners), 2000, data_parallel=True)
np.savez(
    FOLDER / f"{RANK}.npz",
    whole=weights_of(whole),
    resumed=weights_of(resumed),
    seeds=envs.np_random_seed,
    counts=[whole.steps, whole._observations.parts[0].scaler.count],
    corners=seer.predict([Corners().picture(corner) for corner in range(4)]),
)
main(
    [
        *[
            "train",
            "ppo",
            "CartPole-v1",
            "--steps",
            "512",
            "--num-envs",
            "4",
            "--device",
            "cpu",
            "--out",
        ],
        str(FOLDER / "command"),
    ]
)
