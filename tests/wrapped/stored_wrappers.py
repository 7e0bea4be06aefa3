"""Each wrapper and adapter in mid-episode. Run as a script, it stores them with their snapshots."""

import functools
import gzip
import pickle
import sys
from pathlib import Path

import gymnasium
import numpy as np
from envbatch import adapters, make_vec, wrappers

PENDULUM = {"id": "Pendulum-v1", "exact": True}
CARDS = {"id": "Blackjack-v1"}
PICTURES = {
    "id": "ALE/Pong-v5",
    "preset": "deepmind",
    "grayscale": False,
    "img_height": 8,
    "img_width": 8,
}
SINGLE = gymnasium.wrappers
ARGUMENTS = {
    "BackwardReturn": (PENDULUM, 0.9),
    "CheckSpaces": (PENDULUM,),
    "ClipAction": (PENDULUM,),
    "ClipReward": (PENDULUM, -3),
    "DelayObservation": (PENDULUM, 2),
    "DictInfoToList": (CARDS,),
    "DiscretizeAction": (PENDULUM, 5),
    "DtypeObservation": (PENDULUM, np.float16),
    "FilterObservation": (CARDS, [0, 2]),
    "FlattenObservation": (CARDS,),
    "FrameStackObservation": (PENDULUM, 3),
    "GrayscaleObservation": (PICTURES,),
    "MaxAndSkipObservation": (PENDULUM, 2),
    "NormalizeObservation": (PENDULUM,),
    "NormalizeReward": (PENDULUM,),
    "RecordEpisodeStatistics": (PENDULUM,),
    "RecordVideo": (PENDULUM | {"render_mode": "rgb_array"}, ".", (1, 1), False, np.isnan),
    "RepeatAction": (PENDULUM, 2),
    "RescaleAction": (PENDULUM, 0, 1),
    "RescaleObservation": (PENDULUM, 0, 1),
    "ReshapeObservation": (PENDULUM, (3, 1)),
    "ResizeObservation": (PICTURES, (4, 4)),
    "StickyAction": (PENDULUM, 0.5),
    "TimeAwareObservation": (PENDULUM,),
    "TimeLimit": (PENDULUM, 2),
    "TransformAction": (PENDULUM, np.negative),
    "TransformObservation": (PENDULUM, np.negative),
    "TransformReward": (PENDULUM, np.negative),
    "UnifyDtypes": (CARDS,),
    "VectorizeTransformAction": (PENDULUM, SINGLE.ClipAction),
    "VectorizeTransformObservation": (PENDULUM, SINGLE.FlattenObservation),
    "VectorizeTransformReward": (PENDULUM, functools.partial(SINGLE.ClipReward, min_reward=-3)),
}
ADAPTERS = ("to_dm_env", "to_sb3", "to_torch", "to_torchrl")


def steps(envs, space, count):
    """The observations, rewards and flags."""
    space.seed(count)
    if not hasattr(envs, "rollout"):
        return [envs.step(space.sample())[:3] for _ in range(count)]
    import torch

    data = envs.fake_tensordict().exclude("next")
    batches = (data.clone().set("action", torch.tensor(space.sample())) for _ in range(count))
    return [envs.step_and_maybe_reset(each)[1]["observation"].numpy() for each in batches]


def under_way(name):
    """With the space of its actions. In next-step mode, resets are pending."""
    made, *arguments = ARGUMENTS.get(name, (PENDULUM,))
    envs = make_vec(**made, num_envs=2, max_episode_steps=5)
    envs.reset(seed=0)
    space, envs = (
        envs.action_space,
        getattr(wrappers if name in ARGUMENTS else adapters, name)(envs, *arguments),
    )
    if isinstance(envs, gymnasium.vector.VectorEnv):
        space = envs.action_space
        envs.reset(seed=0)
    else:
        envs.reset()
    steps(envs, space, 5)
    return envs, space


if __name__ == "__main__":
    stored = {}
    for name in (*ARGUMENTS, *ADAPTERS):
        envs, _ = under_way(name)
        stored[name] = pickle.dumps(envs), envs.snapshot() if name in ARGUMENTS else None
    Path(sys.argv[1]).write_bytes(gzip.compress(pickle.dumps(stored), mtime=0))
