"""A run's table, TensorBoard events and learning curve."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from envbatch._support import files
from envbatch._support.extras import require_extra
from envbatch.learn._training.progress import PHASES, Progress

TABLE = "progress.csv"


class Logs:
    def __init__(
        self,
        folder: Path,
        metrics: Sequence[str],
        kept_bytes: int | None,
        steps: int,
        is_online: bool,
    ) -> None:
        """Rows beyond `kept_bytes` came after the checkpoint, and are about to be played again."""
        require_extra("learn", "tensorboard", "matplotlib")
        from torch.utils.tensorboard import SummaryWriter

        self._folder, self._unit = folder, "env steps" if is_online else "updates"
        path = folder / TABLE
        kept = path.read_bytes()[:kept_bytes] if kept_bytes and path.exists() else b""
        earlier = csv.DictReader(io.StringIO(kept.decode("utf-8-sig"), newline=""))
        own = [
            "steps",
            "seconds",
            "mean_return",
            *(f"{phase}_seconds" for phase in PHASES),
            *metrics,
        ]
        columns = list(dict.fromkeys([*(earlier.fieldnames or ()), *own]))
        table = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
        table.writeheader()
        table.writerows(earlier)
        files.replace(path, text.getvalue().encode())
        self._file = path.open("a", encoding="utf-8", newline="")
        self._table = csv.DictWriter(self._file, columns)
        self._events = SummaryWriter(
            str(folder / "tensorboard"), purge_step=steps + 1 if kept else None
        )

    def write(self, progress: Progress) -> None:
        values = {
            "seconds": progress.seconds,
            "mean_return": progress.mean_return,
            **{f"{phase}_seconds": seconds for phase, seconds in progress.split.items()},
            **progress.metrics,
        }
        values = {name: value for name, value in values.items() if not math.isnan(value)}
        self._table.writerow(
            {"steps": progress.steps} | {name: f"{value:.7g}" for name, value in values.items()}
        )
        self._file.flush()
        for name, value in values.items():
            self._events.add_scalar(name, value, progress.steps)

    def flush(self) -> int:
        """Gives the table's length."""
        self._events.flush()
        return (self._folder / TABLE).stat().st_size

    def plot(self) -> None:
        from matplotlib.figure import Figure

        with (self._folder / TABLE).open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        filled = [name for name in self._table.fieldnames if any(row[name] for row in rows)]
        scores = [name for name in filled if name == "mean_return" or name.startswith("eval/")]
        names = scores or [name for name in filled if name.endswith("loss")]
        figure = Figure(figsize=(6, 0.8 + 2.2 * len(names)), layout="constrained")
        for place, name in enumerate(names, 1):
            axes = figure.add_subplot(len(names), 1, place)
            points = [(int(row["steps"]), float(row[name])) for row in rows if row[name]]
            axes.plot(*zip(*points, strict=True), marker="." if len(points) < 30 else "")
            axes.set_ylabel(name, parse_math=False)
            axes.set_xlabel(self._unit)
            axes.grid(alpha=0.3)
        figure.savefig(image := io.BytesIO(), format="png", dpi=100)
        files.replace(self._folder / "curve.png", image.getvalue())

    def __enter__(self) -> "Logs":
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._file.close()
        self._events.close()
        if kind is not None and not issubclass(kind, OSError):
            self.plot()
