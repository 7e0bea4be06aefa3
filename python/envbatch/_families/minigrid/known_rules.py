"""Whether an untested release has the rules that we know. Random steps would miss a rare ending."""

import ast
import inspect
import re
import textwrap
import zlib
from collections.abc import Iterator

from envbatch._families.minigrid import cells, package

_TAKES_A_PRIZE = ("BlockedUnlockPickup", "KeyCorridor", "ObstructedMaze", "UnlockPickup")
# Checksums of the methods that decide a step, which are the same in 3.0 to 3.4.
_KNOWN = {
    **{f"{name}Env.step": 0x476024E0 for name in _TAKES_A_PRIZE},
    "DynamicObstaclesEnv.step": 0x51D6E14B,
    "FetchEnv.step": 0x2165CF56,
    "GoToDoorEnv.step": 0x0BB811F5,
    "MemoryEnv.step": 0xCC5C39F5,
    "RedBlueDoorEnv.step": 0xBEF5FA14,
    "UnlockEnv.step": 0x2C2666BF,
    "MiniGridEnv.step": 0x347A7429,
    "MiniGridEnv._reward": 0x2F6BD6B5,
    "WorldObj.toggle": 0x022539F1,
    "Door.toggle": 0x01E12D8B,
    "Box.toggle": 0x5E21679A,
}
# But for these, by whether the release follows a target that has moved.
_OF_TARGETS = {
    False: {"GoToObjectEnv.step": 0x0BB811F5, "PutNearEnv.step": 0xE07B08F6},
    True: {"GoToObjectEnv.step": 0xBA78AE70, "PutNearEnv.step": 0x3B25CB24},
}


def require_known_rules(plain: type) -> None:
    known = _KNOWN | _OF_TARGETS[package.follows_targets()]
    for name, checksum in _checksums(plain):
        if known.get(name) != checksum:
            raise ValueError(f"the installed MiniGrid's {name} is not the one that we know")


def _checksums(plain: type) -> Iterator[tuple[str, int]]:
    kinds = (base for each in (plain, *cells.classes().values()) for base in each.__mro__)
    for kind in dict.fromkeys(kinds):
        for name in vars(kind).keys() & {"step", "toggle", "_reward"}:
            if kind.__module__.startswith("minigrid."):
                try:
                    source = textwrap.dedent(inspect.getsource(vars(kind)[name]))
                except OSError:
                    source = ""
                # Without comments and layout, or the brackets that Pythons write differently.
                code = re.sub(r"[\s()]", "", ast.unparse(ast.parse(source)))
                yield f"{kind.__name__}.{name}", zlib.crc32(code.encode())
