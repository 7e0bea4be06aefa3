"""`envbatch list`."""

from rich.columns import Columns
from rich.console import Console
from rich.table import Table
from rich.text import Text

from envbatch._families import FAMILIES


def list_envs() -> None:
    """List the native envs."""
    console = Console()
    for family in FAMILIES:
        heading, notes = family.listing()
        if heading:
            print(heading, end="\n\n")
        if any(notes.values()):
            table = Table("id", "notes", box=None, show_header=False, pad_edge=False)
            table.columns[0].no_wrap = True
            for env_id, note in notes.items():
                table.add_row(Text(env_id), Text(note))
            console.print(table, "")
        elif notes:
            console.print(Columns(map(Text, notes)), "")
