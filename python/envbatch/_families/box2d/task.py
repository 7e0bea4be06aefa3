"""How one of Gymnasium's Box2D classes corresponds to its native task."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.rows import Attribute, Row, Tables, flag, number
from envbatch._single.link import Values, attributes_of

# One env's values of the engine's fields, by name.
Fields = dict[str, Any]


class Parts(NamedTuple):
    """What native code needs of a Python env to step it, in the order of the task's `adopt`."""

    bodies: Sequence[Any]
    joints: Sequence[Any] = ()
    scenery: NDArray[np.float64] = np.empty(0)


class Task:
    """Its methods take the attributes of a Python env. All but `variant` need it to be reset."""

    # Its `constants` are the settings, and its `state` the numbers that an episode changes.
    row: Row
    # Attributes that are, or hold, an episode's bodies and scenery.
    scene: tuple[str, ...]
    # Other attributes that are fixed when a native env is made.
    built_in: tuple[str, ...] = ("continuous",)
    # The name of the class of its contact listener.
    listener: str
    # By module: the numbers that the native task has built in, and that scripts sometimes patch.
    constants: ClassVar[Mapping[str, Mapping[str, Any]]]
    # Beyond Box2D.
    packages: tuple[str, ...] = ()
    info_key: str | None = None
    bytes_an_env = 250_000
    # The arguments and the number of steps with which it is tried beside its reference.
    trial: tuple[Mapping[str, Any], int]

    @property
    def settings(self) -> tuple[Attribute, ...]:
        return self.row.constants

    def tables(self, values: Values) -> Tables:
        return {"continuous": np.array([bool(values.get("continuous", True))], np.float64)}

    def has_started(self, values: Values) -> bool:
        raise NotImplementedError

    def variant(self, values: Values, options: Any) -> bool:
        """What else, beside its generator, the scene of a reset with these options depends on."""
        raise NotImplementedError

    def reset_as(self, env: Any, variant: bool) -> None:
        """It may change the env's settings."""
        raise NotImplementedError

    def parts(self, values: Values) -> Parts:
        raise NotImplementedError

    def body_count(self, values: Values) -> int:
        """Of those that Gymnasium's own code has made."""
        raise NotImplementedError

    def holders(self, values: Values) -> Iterator[tuple[Any, tuple[str, ...]]]:
        """The objects inside the env that keep some of its state, and in which attributes."""
        raise NotImplementedError

    def read_scene(self, values: Values) -> Fields:
        """The fields that are not among the row's attributes."""
        raise NotImplementedError

    def write_scene(self, values: Values, fields: Fields) -> None:
        raise NotImplementedError

    def extend(self, env: Any, fields: Fields) -> None:
        """Gives an env that was just reset the bodies that the later steps have made."""

    def unstarted_fields(self, reference: Any, size: int) -> Fields:
        """Those of a new batch, beyond its settings, with a row for each env or one for all."""
        return {}

    def read(self, values: Values) -> Fields:
        fields = self.read_scene(values)
        for each in (*self.row.constants, *self.row.state):
            if each.name in values:
                fields.update(zip(each.fields, each.to_fields(values[each.name]), strict=True))
        return fields

    def write(self, values: Values, fields: Fields) -> None:
        """Leaves the settings as they are."""
        self.write_scene(values, fields)
        # The lander has no index of its wind until a reset has had wind.
        write_attributes(values, fields, [each for each in self.row.state if each.name in values])

    def patched_constant(self) -> str | None:
        for module, known in self.constants.items():
            found = vars(sys.modules[f"gymnasium.envs.box2d.{module}"])
            for name, value in known.items():
                if not (isinstance(found.get(name), int | float | list) and found[name] == value):
                    return f"{module}.{name} is {found.get(name)!r}, not {value!r}"
        return None


def write_attributes(values: Values, fields: Fields, attributes: Sequence[Attribute]) -> None:
    for each in attributes:
        values[each.name] = each.from_fields(*(fields[name].tolist() for name in each.fields))


def signed(name: str) -> Attribute:
    return Attribute(name, (name,), int, lambda value: [value.__index__()])


def _to_shaping(value: Any) -> list[Any]:
    return [0.0, False] if value is None else [*number("").to_fields(value), True]


GAME_OVER = flag("game_over")


def shaping(kind: type) -> Attribute:
    fields = ("prev_shaping", "has_prev_shaping")
    return Attribute(
        fields[0], fields, lambda value, is_known: kind(value) if is_known else None, _to_shaping
    )


def read_feet(feet: Sequence[Any]) -> Fields:
    return {"ground_contact": [bool(attributes_of(foot)["ground_contact"]) for foot in feet]}


def write_feet(feet: Sequence[Any], fields: Fields) -> None:
    for foot, is_down in zip(feet, fields["ground_contact"].tolist(), strict=True):
        attributes_of(foot)["ground_contact"] = bool(is_down)
