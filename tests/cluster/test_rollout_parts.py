"""What can be tested of rollouts without Ray. with_rollouts.py has the rest."""

import pickle

import numpy as np
import pytest
from envbatch import Driver, make_vec
from envbatch._driver.film import Film


def test_envs_without_actors_refuse_a_rollout():
    driver = Driver(make_vec("CartPole-v1", 2))
    with pytest.raises(ValueError, match="Make them with backend='ray'"):
        driver.run(lambda _: [0, 0], 2, rollout=1)


@pytest.mark.parametrize(
    ("dtype", "width"), [(np.uint8, 4096), (np.uint8, 4097), (np.float32, 999)]
)
def test_a_film_gives_back_every_stack_and_holds_most_frames_once(dtype, width):
    frames = np.random.default_rng(0).integers(1, 256, (3, 104, width)).astype(dtype)
    frames[1, 50:, -1] = 0
    stacks = [frames[:, step : step + 4].copy() for step in range(100)]
    # A reset, and the least change that there can be.
    stacks[20][2] = stacks[20][2, -1]
    stacks[60][1, 0, -1] = -0.0 if dtype is np.float32 else 1
    film = Film(stacks[0], 4, 1000)
    for stack in stacks[1:]:
        film.add(stack)
    film.finish()
    film, out = pickle.loads(pickled := pickle.dumps(film)), np.empty_like(stacks[0])
    assert len(pickled) < 1.1 * frames.nbytes
    for moment, stack in enumerate(stacks):
        film.read(moment, out)
        assert out.tobytes() == stack.tobytes()
