"""The installed package's table of rules, as the numbers that the engine's rules.hpp reads."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

# Those that the game's code names, in the engine's order.
_MATERIALS = "water grass stone path sand tree lava coal iron diamond table furnace"
_ITEMS = "health food drink energy wood_sword stone_sword iron_sword"
_ACHIEVEMENTS = "wake_up eat_plant eat_cow defeat_zombie defeat_skeleton"
_WAIT, _MOVE, _WORK, _SLEEP, _BUILD, _SOW, _MAKE = range(7)
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_PLAIN_ACTIONS = {
    "noop": (_WAIT,),
    "do": (_WORK,),
    "sleep": (_SLEEP,),
    **{f"move_{name}": (_MOVE, index) for index, name in enumerate(DIRECTIONS)},
}


class Rules:
    """A name that the engine has no meaning for raises KeyError."""

    def __init__(self, constants: Any) -> None:
        self._table = constants
        self.materials = {name: index for index, name in enumerate(constants.materials, 1)}
        self.items = {name: index for index, name in enumerate(constants.items)}
        self.achievements = {name: index for index, name in enumerate(constants.achievements)}

    def numbers(self) -> Iterator[float]:
        table = self._table
        yield from map(len, (table.materials, table.items, table.achievements))
        yield from (self.materials[name] for name in _MATERIALS.split())
        yield from (self.items[name] for name in _ITEMS.split())
        yield from (self.achievements[name] for name in _ACHIEVEMENTS.split())
        yield from self._some_materials(table.walkable)
        for item in table.items.values():
            yield from (item["max"], item["initial"])
        harvests = {name: rule for name, rule in table.collect.items() if rule}
        yield len(harvests)
        for material, rule in harvests.items():
            yield from self._harvest(material, rule)
        for action in table.actions:
            yield from _PLAIN_ACTIONS.get(action) or self._craft(action)

    def _harvest(self, material: str, rule: Mapping[str, Any]) -> Iterator[float]:
        yield from (self.materials[material], self.materials[rule["leaves"]])
        yield rule.get("probability", 1)
        yield from self._amounts(rule["require"])
        yield len(rule["receive"])
        for item, count in rule["receive"].items():
            yield from (self.items[item], count, self.achievements[f"collect_{item}"])

    def _craft(self, action: str) -> Iterator[float]:
        verb, _, name = action.partition("_")
        rule = {"make": self._table.make, "place": self._table.place}[verb][name]
        if verb == "make":
            yield _MAKE
        elif rule["type"] == "material":
            yield from (_BUILD, self.materials[name])
        else:
            yield {"plant": _SOW}[name]
        yield from self._some_materials(rule["nearby" if verb == "make" else "where"])
        yield from self._amounts(rule["uses"])
        yield from (self.items[name], rule["gives"]) if verb == "make" else (0, 0)
        yield self.achievements[action]

    def _some_materials(self, names: Iterable[str]) -> list[int]:
        found = [self.materials[name] for name in names]
        return [len(found), *found]

    def _amounts(self, amounts: Mapping[str, int]) -> Iterator[int]:
        yield len(amounts)
        for item, count in amounts.items():
            yield from (self.items[item], count)
