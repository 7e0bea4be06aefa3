"""`envbatch list`."""

import gymnasium
from rich import box
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from envbatch._envs import find_family, native_ids


def list_envs() -> None:
    """List the native envs."""
    table = Table("id", "time limit", "arguments", box=box.SIMPLE_HEAD, pad_edge=False)
    table.columns[0].no_wrap = True
    for env_id in native_ids():
        spec = gymnasium.spec(env_id)
        arguments = ", ".join(find_family(spec).arguments)
        table.add_row(escape(env_id), str(spec.max_episode_steps or "none"), arguments)
    Console().print(table)
