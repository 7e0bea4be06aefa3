"""Measurements as a table, as JSON and as a plot."""

import dataclasses
import importlib.metadata
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.markup import escape
from rich.table import Table

from envbatch._support import hardware
from envbatch._tools.bench.measure import Measurement
from envbatch._tools.bench.peers import OURS


def describe_machine() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cpus": hardware.usable_cpus(),
        "instruction_set": hardware.instruction_set(),
        "system": platform.system(),
        "python": platform.python_version(),
        "packages": {
            name: found.version
            for name in ("envbatch", "numpy", "gymnasium", "ale-py", "mujoco", "envpool")
            for found in importlib.metadata.distributions(name=name)
        },
    }


def machine_line(machine: dict[str, Any]) -> str:
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    return (
        f"{machine['processor']}, {machine['cpus']} CPUs, {machine['instruction_set']}; "
        f"{machine['system']}, Python {machine['python']}, {packages}"
    )


def as_json(measurements: Sequence[Measurement], rounds: int, seconds: float) -> dict[str, Any]:
    return {
        "version": 1,
        "machine": describe_machine(),
        "rounds": rounds,
        "seconds": seconds,
        "cases": [
            {
                **dataclasses.asdict(each.case),
                "libraries": {
                    library: {
                        "steps_per_second": rates,
                        "median": each.median(library),
                        "spread": each.spread(library),
                        "ratio": each.ratio(library),
                    }
                    for library, rates in each.rates.items()
                },
                "skipped": each.skipped,
            }
            for each in measurements
        ],
    }


def as_times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 3 else 1}f}x"


def as_rate(measurement: Measurement, library: str) -> str:
    median = measurement.median(library)
    if measurement.case.unit == "steps":
        return f"{median:,.0f}"
    return f"{1 / median:.2f} s a run"


def as_table(measurements: Sequence[Measurement]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("env", "envs", "threads", "library", "steps/s", "spread", "ratio"):
        is_text = heading in ("env", "library")
        table.add_column(heading, justify="left" if is_text else "right", overflow="fold")
    for each in measurements:
        case = [escape(each.case.label), f"{each.case.num_envs:,}", str(each.case.threads)]
        for library in each.rates:
            is_ours = library == OURS.name
            table.add_row(
                *(case if is_ours else [""] * len(case)),
                library,
                as_rate(each, library),
                f"{each.spread(library):.0%}",
                "" if is_ours else as_times(each.ratio(library)),
                style="bold" if is_ours else None,
            )
        table.add_section()
    return table


def worker_advice(measurements: Sequence[Measurement]) -> list[str]:
    """The fewest workers that come within a twentieth of the best rate."""
    rates: dict[tuple[str, int], dict[int, float]] = {}
    for each in measurements:
        if (case := each.case).backend == "process":
            rates.setdefault((case.env_id, case.num_envs), {})[case.threads] = each.median(
                OURS.name
            )
    advice = []
    for (env_id, size), by_count in rates.items():
        enough = [
            count for count, rate in by_count.items() if rate >= 0.95 * max(by_count.values())
        ]
        if len(by_count) > 1:
            advice.append(f"{env_id} with {size:,} envs: use num_workers={min(enough)}.")
    return advice


def save_plot(measurements: Sequence[Measurement], path: Path) -> None:
    from matplotlib.figure import Figure

    measurements = [each for each in measurements if each.case.unit == "steps"]
    libraries = list(dict.fromkeys(name for each in measurements for name in each.rates))
    figure = Figure(figsize=(8, 1.6 + 0.35 * len(measurements)), layout="constrained")
    axes = figure.subplots()
    for library in libraries:
        rows = [(row, each) for row, each in enumerate(measurements) if library in each.rates]
        axes.errorbar(
            [each.median(library) for _, each in rows],
            [row for row, _ in rows],
            xerr=[
                [each.median(library) - min(each.rates[library]) for _, each in rows],
                [max(each.rates[library]) - each.median(library) for _, each in rows],
            ],
            fmt="D" if library == OURS.name else "o",
            label=library,
        )
    cases = [each.case for each in measurements]
    labels = [f"{case.label} x {case.num_envs:,}, threads: {case.threads}" for case in cases]
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xscale="log", ylim=(len(labels) - 0.5, -0.5))
    axes.set_xlabel("env steps a second: median and range of the rounds")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=len(libraries), fontsize="small")
    figure.suptitle(machine_line(describe_machine()).replace("; ", "\n"), fontsize="small")
    figure.savefig(path, dpi=110)
