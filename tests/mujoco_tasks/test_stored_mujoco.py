"""Stored snapshots and pickles open under any version of MuJoCo. Never rewrite one.

Each was taken 13 steps into an episode. The versions' physics differ, so the live reference is
given the stored state, and says what must follow from it.
"""

import gzip
import pickle

import numpy as np
import pytest
from envbatch import make_vec
from mujoco_support import carry_on
from support import STORED, side_by_side


def assert_carries_on(envs, env_id, **arguments):
    pair = side_by_side(env_id, 1, max_episode_steps=30, **arguments)
    pair.reset(seed=42)
    pair.ours, theirs = envs, pair.reference.envs[0]
    assert envs.get_attr("_elapsed_steps") == (13,)
    assert envs.get_attr("model.opt.gravity")[0].tolist() == [0, 0, -5]
    assert np.abs(envs.get_attr("data.qvel")).max() > 0.5
    theirs.set_wrapper_attr("_elapsed_steps", 13)
    theirs.unwrapped.model.opt.gravity[2] = -5
    for name in ("body_mass", "body_inertia"):  # computed from the shapes, to the last bit
        getattr(theirs.unwrapped.model, name)[:] = envs.get_attr(f"model.{name}")[0]
    fields = {
        "qpos": "qpos",
        "qvel": "qvel",
        "warmstart": "qacc_warmstart",
        "xpos": "xpos",
        "xipos": "xipos",
    }
    for field, [values] in envs._pool.read([*fields], None).items():
        getattr(theirs.unwrapped.data, fields[field]).flat = values
    carry_on(pair, 40)
    assert pair.played.terminations + pair.played.truncations > 0


@pytest.mark.parametrize("env_id", ["Ant-v5", "Humanoid-v5", "Reacher-v4"])
def test_snapshot_version_1(env_id):
    envs = make_vec(env_id, max_episode_steps=30)
    envs.restore([gzip.decompress((STORED / "snapshot-1" / f"{env_id}.bin.gz").read_bytes())])
    assert_carries_on(envs, env_id)


def test_pickle_version_1():
    envs = pickle.loads((STORED / "mujoco-pickle-1.pickle").read_bytes())
    assert_carries_on(envs, "Swimmer-v5", frame_skip=2)


def test_pickle_version_1_with_fast_physics():
    envs = pickle.loads((STORED / "fast-physics-pickle-1.pickle").read_bytes())
    assert envs.spec.kwargs["physics"] == "fast"
    assert_carries_on(envs, "Swimmer-v5", frame_skip=2)
