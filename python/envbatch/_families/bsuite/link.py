"""A single env of bsuite, whose state moves between the package's env and the engine's."""

from typing import Any

from envbatch import _core
from envbatch._families.bsuite import env, state
from envbatch._families.bsuite.trial import KIND, checked_tables
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Values


class BsuiteLink(EnvLink):
    kept = ("_env",)

    def load_env(self, values: Values) -> tuple[_core.Layer, object]:
        if self.has_edited("_settings", "bsuite_id"):
            tables = checked_tables(self.twin())
            self._layer = _core.EnvsLayer(self.chain, KIND, tables, {}, "generic", True, 0.0)
            self._places = {name: place for place, name in enumerate(self._layer.field_names())}
        inner = values["_env"]
        fields = state.fields_of(inner)
        self._names = list(fields)
        is_running = not state.game_in(inner)._reset_next_step
        if not self._layer.write(self._own_places(), [*fields.values()], is_running):
            raise ValueError("its state is out of range")
        return self._layer, None

    def unload(self, values: Values) -> None:
        fields = self._layer.read(self._own_places())
        state.give_fields(values["_env"], dict(zip(self._names, fields, strict=True)))
        state.game_in(values["_env"])._reset_next_step = not self._layer.is_running

    def state(self, values: Values) -> Values:
        return env.packed(values)

    @classmethod
    def revived(cls, plain: type, state: Any) -> Values:
        return env.unpacked(state)

    def _own_places(self) -> list[int]:
        return [self._places[name] for name in self._names]
