"""What the MuJoCo tests share."""

from pathlib import Path

import gymnasium
from envbatch import make_vec
from envbatch._families.mujoco import FAMILY
from support import play, random_actions

IDS = sorted(FAMILY.ids())
V5_IDS = [each for each in IDS if each.endswith("v5")]
ASSETS = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"


def edited(folder, name, *replacements):
    """The path of a changed copy of one of Gymnasium's models."""
    text = (ASSETS / name).read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / name).write_text(text)
    return str(folder / name)


def started(env_id, num_envs=3, steps=12, **arguments):
    envs = make_vec(env_id, num_envs, **arguments)
    envs.reset(seed=0)
    play(envs, random_actions(envs, steps, seed=9))
    return envs


def carry_on(pair, steps=30):
    for actions in random_actions(pair.ours, steps, seed=1):
        pair.step(actions)
