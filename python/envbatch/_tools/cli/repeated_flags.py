"""Makes a list flag that is given twice add up. The parser would keep only the last."""

import inspect
import re
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any


def joined(command: Callable[..., Any], arguments: Sequence[str]) -> list[str]:
    """The same arguments, with all the values of each list flag after its first mention."""
    parameters = inspect.signature(command).parameters
    lists = {name for name, each in parameters.items() if _is_list(each.annotation)}
    groups: list[list[str]] = [[]]
    first_mention: dict[str, list[str]] = {}
    current = groups[0]
    for place, argument in enumerate(arguments):
        if argument == "--":
            groups.append(list(arguments[place:]))
            break
        if not re.match(r"--?[a-zA-Z]", argument):
            current.append(argument)
            continue
        flag, equals, value = argument.partition("=")
        name = flag.lstrip("-").replace("-", "_")
        if name not in lists:
            groups.append(current := [argument])
            continue
        if name not in first_mention:
            groups.append(first_mention.setdefault(name, [flag]))
        current = first_mention[name]
        if equals:
            # As `--flag=value` has one value, what follows it is positional.
            current.append(value)
            current = groups[0]
    return [argument for group in groups for argument in group]


def _is_list(annotation: Any) -> bool:
    origin = typing.get_origin(annotation)
    if origin in (typing.Union, types.UnionType):
        return any(map(_is_list, typing.get_args(annotation)))
    return origin in (tuple, list)
