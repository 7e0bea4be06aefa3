"""`envbatch list`."""

import importlib.util

import gymnasium
from rich import box
from rich.columns import Columns
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from envbatch._families import find_family, native_ids
from envbatch._families.atari.games import atari_ids
from envbatch._families.mujoco.tasks import mujoco_ids


def list_envs() -> None:
    """List the native envs."""
    table = Table("id", "time limit", "arguments", box=box.SIMPLE_HEAD, pad_edge=False)
    table.columns[0].no_wrap = True
    for env_id in native_ids():
        spec = gymnasium.spec(env_id)
        arguments = ", ".join(find_family(spec).arguments)
        table.add_row(escape(env_id), str(spec.max_episode_steps or "none"), arguments)
    console = Console()
    console.print(table)
    print("MuJoCo tasks, with the `mujoco` extra and all their arguments:\n")
    console.print(Columns([escape(each) for each in mujoco_ids()]), "")
    if importlib.util.find_spec("ale_py") is None:
        print('Atari games need the `atari` extra: pip install "envbatch[atari]".')
        return
    print("Atari games, with the -v0, -v4 and NoFrameskip ids that ale-py has for them:\n")
    console.print(Columns([escape(each) for each in atari_ids() if each.startswith("ALE/")]))
