import envbatch.envpool as envpool
import numpy as np
from envbatch._families.atari.envpool import TASKS
from envbatch._families.dm_control import envpool as dm_control

GAMES = list(TASKS)
SUITE = list(dm_control.TASKS)
GRIDS = [name for name in envpool.list_all_envs() if name.startswith("MiniGrid-")]
OTHERS = [name for name in envpool.list_all_envs() if name not in (*GAMES, *SUITE, *GRIDS)]


def leaves(tree, path=""):
    """The arrays or specs in a result, by path."""
    if hasattr(tree, "_asdict"):
        parts = {f"{place}-{key}": tree[place] for place, key in enumerate(tree._fields)}
    elif isinstance(tree, dict | tuple | list):
        parts = tree if isinstance(tree, dict) else dict(enumerate(tree))
    else:
        return {path: tree}
    return {
        name: leaf for key in parts for name, leaf in leaves(parts[key], f"{path}/{key}").items()
    }


def layout(tree):
    return {path: (each.dtype, each.shape) for path, each in leaves(tree).items()}


def assert_equal(ours, expected, tolerance=0):
    assert layout(ours) == layout(expected)
    expected = leaves(expected)
    for path, each in leaves(ours).items():
        if not np.array_equal(each, expected[path]):
            np.testing.assert_allclose(each, expected[path], tolerance, tolerance, err_msg=path)
