"""Arrays and tensors in nested dictionaries, tuples, lists and dataclasses."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any


def map_leaves(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """The same nesting, with `function` of each leaf and of those in its place in the others."""

    def of(key: Any, part: Callable[[Any, Any], Any]) -> Any:
        return map_leaves(function, *(part(each, key) for each in (tree, *others)))

    if tree is None:
        return None
    if isinstance(tree, Mapping):
        return {key: of(key, lambda each, key: each[key]) for key in tree}
    if isinstance(tree, list | tuple):
        parts = [of(index, lambda each, index: each[index]) for index in range(len(tree))]
        return getattr(tree, "_make", type(tree))(parts)
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        return type(tree)(
            **{each.name: of(each.name, getattr) for each in dataclasses.fields(tree)}
        )
    return function(tree, *others)
