"""Digests of what the engine computes, which every build must repeat.

`python bits.py FOLDER` prints them for each instruction set. MuJoCo and NumPy round differently on
other processors, so the first run leaves in the folder what it had from them, for the later ones.
"""

import hashlib
import json
import os
import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np
from envbatch import Driver, _core, make_vec, wrappers
from envbatch._simulators.rigid.description import describe
from envbatch._simulators.rigid.trial import our_frames, their_frames
from envbatch.replay import Replay

FLOAT_IDS = [
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
]
OTHER_IDS = [
    "FrozenLake8x8-v1",
    "Taxi-v4",
    "CliffWalkingSlippery-v1",
    "Blackjack-v1",
    "MiniGrid-DoorKey-8x8-v0",
    "MiniGrid-Dynamic-Obstacles-6x6-v0",
    "CrafterReward-v1",
    "bsuite/catch_noise.8",
]
GAMES = ["Pong", "Breakout", "MontezumaRevenge", "Pitfall2", "Robotank", "ElevatorAction"]
# Each way of resizing, with few taps and with many, and strips both whole and cut short.
PICTURES = [
    ("raw", "Seaquest", {}),
    ("ale", "Carnival", {"img_height": 107, "img_width": 80, "grayscale": False}),
    ("ale", "AirRaid", {"img_height": 300, "img_width": 200}),
    ("ale", "Seaquest", {"img_height": 9, "img_width": 7}),
    ("gymnasium", "Pooyan", {"img_height": 55, "img_width": 32}),
    ("deepmind", "JourneyEscape", {}),
    ("rllib", "Seaquest", {"img_height": 42, "img_width": 42, "grayscale": False}),
    ("dreamer", "AirRaid", {"img_height": 50, "img_width": 170}),
    ("dreamer", "Pooyan", {}),
    ("envpool", "AirRaid", {}),
]
TASKS = [
    "HalfCheetah-v5",
    "Hopper-v5",
    "Walker2d-v5",
    "Ant-v5",
    "Humanoid-v5",
    "Swimmer-v5",
    "Pusher-v5",
    "Reacher-v5",
    "InvertedDoublePendulum-v5",
]


def actions_for(envs, step):
    numbers, space = (step * step // 5 + np.arange(envs.num_envs)) % 19, envs.single_action_space
    if not space.shape:
        return numbers % space.n
    return ((numbers[:, None] + np.arange(space.shape[0])) % 19 - 9) / 8


def played(env_id, num_envs, steps, _, wrap=None, **arguments):
    with make_vec(env_id, num_envs, backend="native", num_threads=3, **arguments) as envs:
        envs = wrap(envs) if wrap else envs
        yield envs.reset(seed=0)[0]
        for step in range(steps):
            if step % 3 == 2:
                envs.send(actions_for(envs, step))
                yield envs.recv()[:4]
            else:
                yield envs.step(actions_for(envs, step))[:4]
        # Observations are float32, and a snapshot has every bit of the state.
        if env_id in FLOAT_IDS and not wrap:
            yield [np.frombuffer(each, np.uint8) for each in envs.snapshot()]


def rigid_frames(env_id, bits, folder):
    import mujoco

    inputs, model_file = folder / f"{env_id}.pickle", str(folder / f"{env_id}.mjb")
    if not inputs.exists():
        import gymnasium

        model = gymnasium.make(env_id).unwrapped.model
        mujoco.mj_saveModel(model, model_file)
        states = their_frames(model, 11)[0]
        inputs.write_bytes(pickle.dumps((describe(model, may_be_flat=True), states)))
    model = mujoco.MjModel.from_binary_path(model_file)
    yield our_frames(model, *pickle.loads(inputs.read_bytes()), bits, frames=30)


def sampled(_):
    with make_vec("CartPole-v1", 9) as envs:
        replay, driver = Replay(envs, 500, frame_stack=3, seed=0), Driver(envs, seed=0)
        driver.on_step(replay.add)
        driver.run(lambda seen: (seen[:, 3] > 0.3).astype(int), 900)
        batch = replay.sample(64, n_step=3)
        yield batch.observation, batch.reward, batch.next_observation, batch.discount


def small_and_grey(envs):
    return wrappers.ResizeObservation(wrappers.GrayscaleObservation(envs), (50, 37))


CASES = {
    **{
        f"{env_id}{' exact' * exact}": partial(
            played, env_id, 301, 80, exact=exact, max_episode_steps=25
        )
        for env_id in FLOAT_IDS
        for exact in (False, True)
    },
    **{env_id: partial(played, env_id, 3, 60) for env_id in OTHER_IDS},
    **{game: partial(played, f"ALE/{game}-v5", 2, 120) for game in GAMES},
    **{
        f"{game} {preset} {arguments}": partial(
            played, f"ALE/{game}-v5", 1, 15, preset=preset, **arguments
        )
        for preset, game, arguments in PICTURES
    },
    **{
        f"{env_id} float{bits}": partial(rigid_frames, env_id, bits)
        for env_id in TASKS
        for bits in (64, 32)
    },
    "pictures' wrappers": partial(played, "ALE/Pong-v5", 1, 20, wrap=small_and_grey, preset="raw"),
    "replay": sampled,
}


def digest_of(value, digest):
    if isinstance(value, np.ndarray):
        digest.update(repr(value.tolist()).encode() if value.dtype == object else value.tobytes())
    elif isinstance(value, str):
        digest.update(value.encode())
    else:
        for part in value.values() if isinstance(value, dict) else value:
            digest_of(part, digest)
    return digest


def digests(folder):
    return {
        name: digest_of(play(folder), hashlib.sha256()).hexdigest() for name, play in CASES.items()
    }


if __name__ == "__main__":
    found = {}
    for name in _core.instruction_sets():
        os.environ["ENVBATCH_ISA"] = name
        found[name] = digests(Path(sys.argv[1]))
    print(json.dumps(found))
