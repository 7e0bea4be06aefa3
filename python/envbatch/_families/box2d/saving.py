"""Takes the whole state of a Python env as fields, and gives it to another.

Bodies and scenery are never stored. The env notes its generator before each reset, and Gymnasium's
own code builds the same scene again from that. An image of the world is then laid over it.
"""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.utils import seeding

from envbatch import _core
from envbatch._families.box2d.library import address_of
from envbatch._families.box2d.task import Fields, Task
from envbatch._single.link import Values, attributes_of

# The attribute in which an env keeps the origin of its episode.
ORIGIN = "_envbatch_origin"


class Origin(NamedTuple):
    """What an episode's scene follows from."""

    bit_generator: type[np.random.BitGenerator]
    state: Any
    variant: bool

    @classmethod
    def of(cls, generator: np.random.Generator, variant: bool) -> "Origin":
        return cls(type(generator.bit_generator), generator.bit_generator.state, variant)

    def generator(self) -> np.random.Generator:
        bits = self.bit_generator(0)
        bits.state = self.state
        return np.random.Generator(bits)


def origin_of_reset(task: Task, env: Any, seed: Any, options: Any) -> Origin | None:
    """For a reset that is about to be made. A generator that is not NumPy's leaves no record."""
    generator = env.np_random if seed is None else seeding.np_random(seed)[0]
    if not isinstance(generator, np.random.Generator):
        return None
    return Origin.of(generator, task.variant(attributes_of(env), options))


def capture(task: Task, values: Values) -> Fields:
    """Raises ValueError if the world has parts that Gymnasium's own code has not made."""
    world = values["world"]
    if world.bodyCount != task.body_count(values):
        raise ValueError("bodies have been added to its world, or taken from it")
    fields = {name: np.asarray(value) for name, value in task.read(values).items()}
    return fields | _core.box2d_image(address_of(world))


def build_scene(task: Task, env: Any, origin: Origin) -> None:
    """Takes an env that is not lifted, and changes neither its settings nor its generator."""
    values = vars(env)
    names = ("_np_random", "render_mode", *(each.name for each in task.settings))
    kept = {name: values.get(name) for name in names}
    values.update(_np_random=origin.generator(), render_mode=None)
    try:
        task.reset_as(env, origin.variant)
    finally:
        values.update(kept)
    values[ORIGIN] = origin


def install(task: Task, env: Any, fields: Fields) -> None:
    """Takes an env that has the scene of these fields' episode."""
    values = attributes_of(env)
    task.extend(env, fields)
    _core.apply_box2d_image(address_of(values["world"]), fields)
    task.write(values, fields)
