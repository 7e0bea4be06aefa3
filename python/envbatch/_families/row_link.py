"""A single env that a row describes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from envbatch import _core
from envbatch._backends.native.rows import ROWS, Attribute, Row
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Options, Values


def _row_of(plain: type) -> Row:
    return ROWS[f"{plain.__module__}:{plain.__qualname__}"]


class RowLink(EnvLink):
    _layer: _core.EnvsLayer

    def __init__(self, owner: Any, options: Options) -> None:
        super().__init__(owner, options)
        self._row = row = _row_of(self.plain)
        self._constants = [each.name for each in row.constants]
        self._has_lists = any(each.ndim for each in row.constants)
        self._is_running_python = False

    @classmethod
    def kept_in(cls, plain: type) -> tuple[str, ...]:
        row = _row_of(plain)
        return (*(each.name for each in row.state), *row.after_the_end)

    @classmethod
    def watched_in(cls, plain: type) -> tuple[str, ...]:
        row = _row_of(plain)
        lists = (each.name for each in row.constants if each.ndim)
        return (*cls.kept_in(plain), *lists, *row.stepped_by)

    def before_reading(self, name: str) -> None:
        if name not in self._row.stepped_by:
            super().before_reading(name)
        elif not self._is_running_python:
            # There is no telling when the script may edit it.
            self.release(f"the script has taken its {name}, from which the native tables were made")

    def run_python(self, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        was_running, self._is_running_python = self._is_running_python, True
        try:
            return method(*args, **kwargs)
        finally:
            self._is_running_python = was_running

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        row = self._row
        if self.has_edited():
            self._layer = self._new_layer()
            places = {name: place for place, name in enumerate(self._layer.field_names())}
            self._constant_fields, self._state_fields = (
                [places[field] for each in attributes for field in each.fields]
                for attributes in (row.constants, row.state)
            )
        elif self.has_edited(*row.fixed):
            raise ValueError("its tables were replaced")
        if self.has_edited(*self._constants):
            self.note_retuning()
        if self._has_lists or self.has_edited(*self._constants):
            self._write(self._constant_fields, row.constants, values, False)
        has_started = values.get(row.state[0].name) is not None and all(
            each.name in values for each in row.state
        )
        if has_started:
            is_running = all(values[name] is None for name in row.after_the_end)
            self._write(self._state_fields, row.state, values, is_running)
        else:
            self._layer.write([], [], False)
        return self._layer, None

    def unload(self, values: Values) -> None:
        fields = self._layer.read(self._state_fields)
        for attribute in self._row.state:
            values[attribute.name] = attribute.from_fields(*fields[: len(attribute.fields)])
            del fields[: len(attribute.fields)]
        for name in self._row.after_the_end:
            values[name] = None if self._layer.is_running else 0

    def _new_layer(self) -> _core.EnvsLayer:
        row, twin = self._row, self.twin()
        tables = row.tables([twin])
        reset_info = twin.reset()[1]
        _, reward, *_, step_info = twin.step(
            np.zeros(twin.action_space.shape, twin.action_space.dtype)[()]
        )
        layer = _core.EnvsLayer(
            self.chain,
            row.kind,
            tables,
            {},
            "generic",  # whose few lanes waste the least on one env
            self.options.exact,
            row.usual_reward(twin, reward),
        )
        self.describe_infos(layer.info_sizes(), reset_info, step_info)
        return layer

    def _write(
        self, places: list[int], attributes: Sequence[Attribute], values: Values, is_running: bool
    ) -> None:
        fields: list[Any] = []
        for attribute in attributes:
            name = attribute.name
            value = values[name] if name in values else getattr(self.plain, name)
            own = attribute.to_fields(value)
            if self._changes_precision(attribute, value, own):
                raise ValueError(f"its {name} is {value!r}, with which NumPy rounds differently")
            fields += own
        if not self._layer.write(places, fields, is_running):
            raise ValueError("its state is out of range")

    def _changes_precision(self, attribute: Attribute, value: Any, fields: Sequence[Any]) -> bool:
        if type(value) in (float, int, bool, str):
            return False
        if isinstance(value, np.float64):
            # Unlike Python's floats, it makes arithmetic with a float32 action float64.
            return not self._actions[0] and attribute in self._row.constants
        dtype = np.asarray(value).dtype
        is_narrow = dtype.kind == "f" and dtype.itemsize < 8
        return is_narrow and np.asarray(attribute.from_fields(*fields)).dtype != dtype
