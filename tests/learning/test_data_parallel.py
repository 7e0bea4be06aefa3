import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from envbatch import make_vec
from envbatch.learn import Run, load
from learning_support import small, weights_of
from support import assert_same

HERE = Path(__file__).parent


@pytest.mark.slow
def test_two_ranks_train_one_agent(tmp_path):
    paths = os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", "")])
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    printed = subprocess.check_output(
        [sys.executable, *torchrun.split(), HERE / "on_two_ranks.py", tmp_path],
        env=os.environ | {"PYTHONPATH": paths, "GLOO_SOCKET_IFNAME": "lo"},
        text=True,
    )
    first, second = (np.load(tmp_path / f"{rank}.npz") for rank in (0, 1))
    saved = weights_of(load(tmp_path / "broken"))
    assert_same([first["resumed"], second["whole"], second["resumed"], saved], [first["whole"]] * 4)
    assert len({*first["seeds"], *second["seeds"]}) == 8
    assert first["counts"].tolist() == [256, 256]
    assert first["corners"].tolist() == [0, 1, 2, 3]
    assert printed.count("on 2 ranks, each with 4 envs") == printed.count("after 512 steps") == 1

    alone = small("PPO", observation_scaler="standard", reward_scaler="standard")
    with pytest.raises(ValueError, match="is of 2 ranks, not 1"):
        alone.fit_online(make_vec("CartPole-v1", 4), 512, run=Run(tmp_path / "broken", resume=True))


def test_without_torchrun_it_says_so():
    with pytest.raises(RuntimeError, match="started by torchrun"):
        small("PPO").fit_online(make_vec("CartPole-v1"), 1, data_parallel=True)
