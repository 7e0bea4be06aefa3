"""`envbatch bench`."""

import dataclasses
import functools
import json as json_format
import math
from collections.abc import Callable, Sequence
from pathlib import Path

from gymnasium.envs.registration import EnvSpec
from rich.console import Console
from rich.progress import track

from envbatch._families import OTHERS, family_of
from envbatch._families.bench_case import Case
from envbatch._make.ids import find_spec
from envbatch._make.request import BACKENDS
from envbatch._support import hardware
from envbatch._support.extras import require_extra
from envbatch._support.inputs import one_of, whole_number
from envbatch._support.physics import precision_in
from envbatch._tools.bench import report
from envbatch._tools.bench.compiled import compiled_tasks
from envbatch._tools.bench.measure import Measurement, measure
from envbatch._tools.bench.peers import PEERS
from envbatch._tools.bench.races import race_tasks
from envbatch._tools.bench.replay import replay_tasks
from envbatch._tools.bench.rollouts import rollout_tasks
from envbatch._tools.bench.scripts import script_tasks
from envbatch._tools.bench.training import training_tasks
from envbatch._tools.cli.env_flags import require_fast_physics
from envbatch._tools.policies import policy_in

_IDS = ("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "FrozenLake-v1")
_FAST_IDS = ("HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5", "Humanoid-v5")
_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def bench(
    ids: tuple[str, ...] = _IDS,
    num_envs: tuple[int, ...] = (),
    threads: tuple[int, ...] = (),
    peers: tuple[str, ...] = tuple(PEERS),
    rounds: int = 7,
    seconds: float = 0.2,
    json: Path | None = None,
    plot: Path | None = None,
    backend: str = "auto",
    suite: str = "envs",
    physics: str | None = None,
    precision: str | None = None,
    agent: Path | None = None,
) -> None:
    """Time envbatch beside every peer that is installed.

    Args:
        ids: The envs to time.
        num_envs: The batch sizes to time. By default 8 and 4096, or 16 of Atari, or 32 of MuJoCo
            or on workers, or 8 and 256 with fast physics.
        threads: The numbers of threads or workers. All the CPUs by default.
        peers: The libraries to compare with.
        rounds: How many turns each library gets, after one to warm up.
        seconds: The length of a turn.
        json: Write every round's rate to this file.
        plot: Draw the results in this image file.
        backend: auto, native, process or ray. Workers are timed in several numbers, to suggest
            one, and so are actors, of a thread each.
        suite: envs; or scripts, jax, replay, training, trained or rollouts, which have fixed cases
            and take only the flags for rounds and files. The last starts Ray.
        physics: reference, or fast for our own engine under MuJoCo's tasks.
        precision: Of fast physics: float64, the default, or float32.
        agent: A folder from `envbatch train`, whose actions take the place of random ones.
    """
    fast = precision_in({"physics": physics, "precision": precision})
    specs = [find_spec(env_id) for env_id in (_FAST_IDS if fast and ids == _IDS else ids)]
    for spec in specs if fast else ():
        require_fast_physics(spec)
    backend = one_of("--backend", backend, BACKENDS)
    chosen = {one_of("--peers", name, PEERS) for name in peers}
    libraries = [library for library in PEERS.values() if library in chosen]
    whole_number("--rounds", rounds, 1)
    if not 0 < seconds < math.inf:
        raise ValueError(f"--seconds must be a positive number, not {seconds}.")
    if plot:
        require_extra("plot", "matplotlib")
        if plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise ValueError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}, not {plot}.")
    for path in filter(None, (json, plot)):
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
    tasks_of = one_of(
        "--suite",
        suite,
        {
            "envs": None,
            "scripts": script_tasks,
            "jax": compiled_tasks,
            "replay": replay_tasks,
            "training": training_tasks,
            "trained": race_tasks,
            "rollouts": rollout_tasks,
        },
    )
    if tasks_of is None:
        policy, kind = (None, "") if agent is None else (policy_in(agent), "trained")
        cases = [
            dataclasses.replace(case, task=kind)
            for spec in specs
            for case in _cases(spec, backend, num_envs, threads, fast)
        ]
        tasks: Sequence[Callable[[], Measurement]] = [
            functools.partial(measure, case, libraries, rounds, seconds, policy) for case in cases
        ]
    elif fast or agent:
        raise ValueError("--physics and --agent are for --suite envs.")
    elif (ids, num_envs, threads, peers, backend) != (_IDS, (), (), tuple(PEERS), "auto"):
        raise ValueError(
            "--ids, --num-envs, --threads, --peers and --backend are for --suite envs."
        )
    else:
        tasks = tasks_of(rounds, seconds)

    measurements = []
    try:
        # A display that refreshed itself would take the GIL from the code being timed.
        for task in track(
            tasks, "Timing", auto_refresh=False, transient=True, console=Console(stderr=True)
        ):
            measurements.append(task())
    finally:
        if measurements:
            _print(measurements, rounds, seconds)
            if json:
                results = report.as_json(measurements, rounds, seconds)
                json.write_text(json_format.dumps(results, indent=1) + "\n")
            if plot:
                report.save_plot(measurements, plot)


def _cases(
    spec: EnvSpec,
    backend: str,
    num_envs: Sequence[int],
    threads: Sequence[int],
    precision: str | None,
) -> list[Case]:
    family = family_of(spec)
    backend = family.backend if backend == "auto" else backend
    cpus = hardware.usable_cpus()
    sizes: Sequence[int] = OTHERS.bench_sizes
    counts = sorted({cpus, *(2**power for power in range(cpus.bit_length()))})
    if backend == "native":
        sizes, counts = family.fast_bench_sizes if precision else family.bench_sizes, [cpus]
    return [
        Case(
            spec.id,
            whole_number("--num-envs", size, 1),
            whole_number("--threads", count, 1),
            backend,
            precision=precision,
        )
        for size in num_envs or sizes
        for count in threads or counts
    ]


def _print(measurements: list[Measurement], rounds: int, seconds: float) -> None:
    Console().print(report.as_table(measurements))
    units = {each.case.unit for each in measurements}
    if units != {"runs"}:
        print(f"Medians of {rounds} alternating rounds of {seconds:g} s or more.")
    if "runs" in units:
        print("The time of a run is the median over several seeds.")
    print("Spread is the range over the median. Ratio is how many times as fast envbatch is.")
    print(report.machine_line(report.describe_machine()))
    for advice in report.worker_advice(measurements):
        print(advice)
    for library, reason in sorted({skip for each in measurements for skip in each.skipped.items()}):
        if not reason.startswith(("has no such env", "is no rival")):
            print(f"Left out where it has no row: {library} ({reason}).")
