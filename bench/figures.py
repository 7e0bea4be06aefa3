"""Measures the figures in the docs and writes them there: `make figures`.

A page marks the place of each with `<!-- figure: NAME -->` and `<!-- end of figure -->`.
"""

import dataclasses
import functools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from unittest import mock

import envbatch
import gymnasium
import numpy as np
import tyro
from envbatch._families.atari import FAMILY as ATARI
from envbatch._families.bench_case import Case
from envbatch._families.dm_control import suite
from envbatch._families.mujoco import FAMILY as MUJOCO
from envbatch._make.ids import find_spec
from envbatch._simulators.mujoco.library import collecting_warnings
from envbatch._support import hardware
from envbatch._tools.bench import report
from envbatch._tools.bench.compiled import compiled_tasks
from envbatch._tools.bench.measure import Measurement, measure
from envbatch._tools.bench.peers import OURS, PEERS, Library
from envbatch._tools.bench.races import race_tasks
from envbatch._tools.bench.replay import replay_tasks
from envbatch._tools.bench.rollouts import rollout_tasks
from envbatch._tools.bench.scripts import script_tasks
from envbatch._tools.bench.training import cpu_tasks, gpu_tasks
from envbatch._tools.check.one_step import errors_of
from envbatch._tools.cli import main as command
from envbatch._tools.policies import policy_in
from gymnasium.wrappers import vector as gymnasiums

DOCS = Path(__file__).parent.parent / "docs"
ROUNDS, SECONDS = 9, 0.2
IDS = (
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "FrozenLake-v1",
    "Taxi-v4",
    "CliffWalking-v1",
    "Blackjack-v1",
)
MUJOCO_IDS = sorted(each for each in MUJOCO.ids() if each.endswith("v5"))
THREADED = {
    **dict.fromkeys(("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "FrozenLake-v1"), (4096, 65_536)),
    "ALE/Pong-v5": (16, 256),
    **dict.fromkeys(("HalfCheetah-v5", "Ant-v5"), (32, 256)),
}
MILLION_CARTPOLES = """
import re, time, envbatch
start = time.perf_counter()
envs = envbatch.make_vec("CartPole-v1", 1_000_000)
made = time.perf_counter()
result = envs.reset(seed=0)
seeded = time.perf_counter()
actions = envs.action_space.sample()
for _ in range(30):
    result = envs.step(actions)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(f"{made - start:.2f} s,{seeded - made:.2f} s,{peak / 1e6:.0f} MB")
"""


ATARI_PEERS = [PEERS["ale-py"], PEERS["envpool"]]
MEMORY_OF_AN_ENV = """
import re, sys, ale_py, mujoco, numpy
from envbatch._families.bench_case import Case
from envbatch._tools.bench.peers import OURS, PEERS
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
library, env_id, threads = PEERS.get(sys.argv[1], OURS), sys.argv[2], int(sys.argv[3])
precision, size = sys.argv[4] or None, int(sys.argv[5])
mujoco.set_mju_user_warning(lambda message: None)
first = OURS.make(Case(env_id, 1, 1))
action = first.action_space.sample()
actions = action.repeat(size, 0).astype(library.discrete_dtype if action.ndim == 1 else "f4")
library.make(Case(env_id, 1, 1, precision=precision)).reset()
before = peak()
envs = library.make(Case(env_id, size, threads, precision=precision))
result = envs.reset()
for _ in range(20):
    result = envs.step(actions)
print(f"{(peak() - before) / size:,.0f} KiB")
"""


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))


def rate(measurement: Measurement, library: str = OURS.name) -> str:
    median = measurement.median(library)
    figure = f"{median / 1e6:,.1f} M" if median >= 5e5 else f"{median / 1e3:,.1f} k"
    return f"{figure} ({measurement.spread(library):.0%})"


def ratio(measurement: Measurement, peer: str) -> str:
    return report.as_times(measurement.ratio(peer)) if peer in measurement.rates else ""


def peers() -> str:
    measurements = [
        measure(Case(env_id, size, hardware.usable_cpus()), [*PEERS.values()], ROUNDS, SECONDS)
        for size in (4096, 8)
        for env_id in IDS
    ]
    report.save_plot(measurements, DOCS / "benchmarks.png")
    names = [name for name in PEERS if any(name in each.rates for each in measurements)]
    return table(
        ["Env", "Envs", "Steps/s (spread)", *names],
        (
            [each.case.env_id, f"{each.case.num_envs:,}", rate(each)]
            + [ratio(each, peer) for peer in names]
            for each in measurements
        ),
    )


def threads(rounds: int = 9, seconds: float = 0.1) -> str:
    ATARI.ids()  # registers them
    counts = [2**power for power in range(1, hardware.usable_cpus().bit_length())]
    alone = Library("alone", lambda case: OURS.make(dataclasses.replace(case, threads=1)))
    cases = [Case(env_id, size, 1) for env_id, sizes in THREADED.items() for size in sizes]
    cases += [
        Case(env_id, size, 1, precision="float64")
        for env_id in ("HalfCheetah-v5", "Ant-v5")
        for size in (256, 4096)
    ]
    return table(
        ["Env", "Envs", *(f"{count} threads" for count in counts)],
        (
            [case.label, f"{case.num_envs:,}"]
            + [
                ratio(
                    measure(dataclasses.replace(case, threads=n), [alone], rounds, seconds),
                    alone.name,
                )
                for n in counts
            ]
            for case in cases
        ),
    )


def training() -> str:
    rows = []
    for each in (task() for task in cpu_tasks(rounds=9, seconds=1)):
        rows.append([each.case.task, f"{each.case.num_envs:,}", rate(each), ratio(each, "sb3")])
    return table(["CartPole-v1", "Envs", "Steps/s (spread)", "sb3"], rows)


def trained() -> str:
    rows = []
    for each in (task() for task in race_tasks(rounds=1, seconds=0)):
        for name, rates in each.rates.items():
            is_ours, times = name == OURS.name, ", ".join(f"{1 / rate:.1f}" for rate in rates)
            label = f"{each.case.env_id}, {each.case.task}" if is_ours else ""
            rows.append([label, name, times, "" if is_ours else ratio(each, name)])
    return table(["Task", "Library", "Seconds, seeds 0 to 4", "Ratio of the medians"], rows)


def gpu_training() -> str:
    import torch

    measurements = [task() for task in gpu_tasks(rounds=3, seconds=0.2)]
    figures = table(
        ["Envs", *measurements[0].rates],
        (
            [f"{each.case.num_envs}", *(rate(each, name) for name in each.rates)]
            for each in measurements
        ),
    )
    return f"{figures}\n\n{torch.cuda.get_device_name()}, torch {torch.__version__}."


def actors() -> str:
    """Ray starts here. It asks cloud metadata addresses what it runs on, unless it has no route."""
    ATARI.ids()  # registers them
    rows = []
    for env_id, size in (
        ("ALE/Pong-v5", 64),
        ("ALE/Pong-v5", 256),
        ("Ant-v5", 64),
        ("CartPole-v1", 4096),
    ):
        cases = [Case(env_id, size, count, "ray") for count in (1, 2)]
        each = [measure(case, [PEERS["local-pool"]], 15, 0.3) for case in cases]
        cells = [cell for one in each for cell in (rate(one), f"{one.ratio('local-pool'):.0%}")]
        rows.append([env_id, f"{size:,}", *cells])
    return table(
        ["Env", "Envs", "1 actor (spread)", "Of 1 thread", "2 actors (spread)", "Of 2 threads"],
        rows,
    )


def rollouts() -> str:
    """Ray starts here too."""
    rows = []
    for task in rollout_tasks(7, SECONDS):
        each = task()
        shares = [f"{each.ratio(name):.0%}" for name in ("local-pool", "local-driver")]
        case = [each.case.env_id, f"{each.case.num_envs:,}"]
        rows.append([*case, rate(each), *shares, ratio(each, "ray-step-by-step")])
    headings = ["Of the bare batch", "Of the driven batch", "Over step by step"]
    return table(["Env", "Envs", "Steps/s (spread)", *headings], rows)


def memory() -> str:
    printed = subprocess.check_output([sys.executable, "-c", MILLION_CARTPOLES], text=True)
    return table(
        ["Envs", "`make_vec`", "`reset(seed=0)`", "Peak memory of the process"],
        [["1,000,000 of CartPole-v1", *printed.strip().split(",")]],
    )


def memory_of_an_env(library: str, env_id: str, precision: str = "", size: int = 256) -> str:
    arguments = [library, env_id, str(hardware.usable_cpus()), precision, str(size)]
    command = [sys.executable, "-c", MEMORY_OF_AN_ENV, *arguments]
    return subprocess.check_output(command, text=True).strip()


def mujoco() -> str:
    names = ("mujoco-batch", "envpool", "gymnasium-sync", "gymnasium-async")
    rows = []
    for env_id in MUJOCO_IDS:
        alone = measure(Case(env_id, 32, 1), [PEERS["mj-step"]], 15, SECONDS)
        case = Case(env_id, 32, hardware.usable_cpus())
        together = measure(case, [PEERS[name] for name in names], 15, SECONDS)
        ratios = [ratio(together, name) for name in names]
        rows.append([env_id, rate(alone), ratio(alone, "mj-step"), rate(together), *ratios])
    return table(["Env", "1 thread (spread)", "mj-step", "All CPUs (spread)", *names], rows)


def mujoco_memory() -> str:
    names = (OURS.name, "gymnasium-sync", "envpool")
    return table(
        ["Env", *names],
        (
            [env_id, *(memory_of_an_env(name, env_id) for name in names)]
            for env_id in ("HalfCheetah-v5", "Ant-v5", "Humanoid-v5", "InvertedPendulum-v5")
        ),
    )


def box2d() -> str:
    names = ("envpool", "gymnasium-sync", "gymnasium-async")
    rows = []
    for env_id in ("LunarLander-v3", "BipedalWalker-v3", "CarRacing-v3"):
        case = Case(env_id, 32, hardware.usable_cpus())
        each = measure(case, [PEERS[name] for name in names], 15, SECONDS)
        ratios = [ratio(each, name) for name in names]
        rows.append([env_id, rate(each), *ratios, memory_of_an_env(OURS.name, env_id)])
    return table(["Env", "Steps/s (spread)", *names, "Memory an env"], rows)


def fast_agent(env_id: str) -> Path:
    """Trained with default flags, the first time that it is needed."""
    folder = DOCS.parent / "build" / "agents" / env_id
    if not folder.exists():
        command(["train", "ppo", env_id, "--physics", "fast", "--out", str(folder)])
    return folder


def fast_ours(name: str, precision: str, instruction_set: str) -> Library:
    def make(case: Case) -> Any:
        with mock.patch.dict(os.environ, ENVBATCH_ISA=instruction_set):
            return OURS.make(dataclasses.replace(case, precision=precision))

    return Library(name, make)


def fast_speed() -> str:
    best, cpus = hardware.instruction_set(), hardware.usable_cpus()
    narrow = fast_ours("float32", "float32", best)
    older = [fast_ours(f"AVX2, {each}", each, "avx2") for each in ("float64", "float32")]
    ours, rows = [OURS, narrow, *older], []
    for env_id in MUJOCO_IDS:
        for name, policy in (("random", None), ("trained", policy_in(fast_agent(env_id)))):
            case = Case(env_id, 256, cpus, precision="float64")
            each = measure(case, [*ours[1:], PEERS["envpool"]], ROUNDS, 0.05, policy)
            ratios = [each.median(library.name) / each.median("envpool") for library in ours]
            rows.append([env_id, name, rate(each), *map(report.as_times, ratios)])
    headings = ["Env", "Policy", "Steps/s (spread)", "float64", *(each.name for each in ours[1:])]
    return table(headings, rows)


def fast_small() -> str:
    rows, reference = [], PEERS["reference-physics"]
    for env_id in MUJOCO_IDS:
        each = measure(
            Case(env_id, 8, hardware.usable_cpus(), precision="float64"), [reference], ROUNDS, 0.1
        )
        memory = memory_of_an_env(OURS.name, env_id, "float64", 8192)
        rows.append([env_id, rate(each), ratio(each, reference.name), memory])
    return table(["Env", "Steps/s with 8 envs (spread)", reference.name, "Memory an env"], rows)


def fast_errors() -> str:
    def cell(env_id: str, precision: str, policy: Any) -> str:
        with collecting_warnings():
            errors = errors_of(gymnasium.spec(env_id), precision, policy, 4, 1000, 0)
        return ", ".join(f"{each:.0e}" for each in np.quantile(errors, [0.5, 0.99]))

    kinds = [
        (precision, name) for precision in ("float64", "float32") for name in ("random", "trained")
    ]
    rows = []
    for env_id in MUJOCO_IDS:
        policies = {"random": None, "trained": policy_in(fast_agent(env_id))}
        rows.append(
            [env_id, *(cell(env_id, precision, policies[name]) for precision, name in kinds)]
        )
    return table(["Env", *map(", ".join, kinds)], rows)


def fast_scores() -> str:
    from envbatch.learn import EnvReturn, load

    rows = []
    for env_id in ("HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5"):
        agent = load(fast_agent(env_id))
        with collecting_warnings():
            batches = [
                gymnasium.make_vec(env_id, 50, "sync"),
                envbatch.make_vec(env_id, 50, physics="fast"),
                envbatch.make_vec(env_id, 50, physics="fast", precision="float32"),
            ]
            scores = [EnvReturn(envs, 50, 0).returns(agent) for envs in batches]
        rows.append([env_id, *(f"{each.mean():,.0f} ± {each.std():,.0f}" for each in scores)])
    return table(["Env", "Plain Gymnasium", "Fast, float64", "Fast, float32"], rows)


def dm_control() -> str:
    cpus, rows, names = hardware.usable_cpus(), [], ("envpool", "gymnasium-sync")
    for task in ("cartpole-swingup", "cheetah-run", "walker-walk", "humanoid-walk"):
        env_id = find_spec(f"dm_control/{task}-v0").id
        plain = measure(Case(env_id, 32, cpus), [PEERS[name] for name in names], ROUNDS, 0.5)
        fast = measure(Case(env_id, 256, cpus, precision="float64"), [PEERS["envpool"]], 5, 0.5)
        ratios = [ratio(plain, name) for name in names]
        rows.append([task, rate(plain), *ratios, rate(fast), ratio(fast, "envpool")])
    return table(["Task", "Steps/s (spread)", *names, "Fast physics (spread)", "envpool"], rows)


def dm_control_errors() -> str:
    def cell(env_id: str, precision: str) -> str:
        errors = errors_of(find_spec(env_id), precision, None, 4, 1000, 0)
        return ", ".join(f"{each:.0e}" for each in np.quantile(errors, [0.5, 0.99]))

    tasks = {task.domain: task for task in suite.IDS.values() if task.domain in suite.FAST_SENSORS}
    precisions = ("float64", "float32")
    return table(
        ["Task", *precisions],
        (
            ["-".join(task), *(cell(task.env_id, each) for each in precisions)]
            for task in tasks.values()
        ),
    )


def minigrid() -> str:
    names, rows = ("envpool", "gymnasium-sync"), []
    for name in ("Empty-8x8", "DoorKey-8x8", "FourRooms", "Dynamic-Obstacles-8x8", "MultiRoom-N6"):
        case = Case(find_spec(f"MiniGrid-{name}-v0").id, 256, hardware.usable_cpus())
        each = measure(case, [PEERS[peer] for peer in names], ROUNDS, SECONDS)
        rows.append([name, rate(each), *(ratio(each, peer) for peer in names)])
    return table(["Level", "Steps/s (spread)", *names], rows)


def bsuite() -> str:
    names, rows = ("envpool", "gymnasium-sync"), []
    for name in ("catch/0", "deep_sea/10", "memory_len/9", "umbrella_length/9", "cartpole/0"):
        case = Case(find_spec(f"bsuite/{name}").id, 256, hardware.usable_cpus())
        each = measure(case, [PEERS[peer] for peer in names], ROUNDS, 0.1)
        rows.append([name, rate(each), *(ratio(each, peer) for peer in names)])
    return table(["Env", "Steps/s (spread)", *names], rows)


def workers() -> str:
    names = ("gymnasium-sync", "gymnasium-async", "sb3-subproc")
    rows = []
    for env_id in ("CartPole-v1", "LunarLander-v3", "BipedalWalker-v3"):
        case = Case(env_id, 32, hardware.usable_cpus(), "process")
        each = measure(case, [PEERS[name] for name in names], 31, SECONDS)
        best = max(each.rates[OURS.name]) / max(each.rates[names[0]])
        ratios = [ratio(each, name) for name in names]
        rows.append([env_id, rate(each), *ratios, report.as_times(best)])
    return table(["Env", "Steps/s (spread)", *names, "gymnasium-sync, best rounds"], rows)


def portable_workers() -> str:
    def on_sockets(case: Case) -> Any:
        with mock.patch.dict(os.environ, ENVBATCH_WORKERS=""):
            return OURS.make(case)

    peers = [PEERS["gymnasium-async"], PEERS["gymnasium-sync"]]
    peers.append(Library("Linux's workers", on_sockets, rival_to=("process",)))
    rows = []
    with mock.patch.dict(os.environ, ENVBATCH_WORKERS="portable"):
        for size in (8, 32):
            each = measure(
                Case("CartPole-v1", size, hardware.usable_cpus(), "process"), peers, 15, 0.1
            )
            rows.append([f"{size}", rate(each), *(ratio(each, peer.name) for peer in peers)])
    return table(["Envs", "Steps/s (spread)", *(peer.name for peer in peers)], rows)


def plugin() -> str:
    def built_in(name: str, exact: bool) -> Library:
        return Library(
            name, lambda case: envbatch.make_vec("MountainCar-v0", case.num_envs, exact=exact)
        )

    source = DOCS.parent / "tests" / "plugins" / "mountain_car.c"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "car.so"
        flags = ["-O2", "-shared", "-fPIC", f"-I{envbatch.get_include()}"]
        subprocess.run(["cc", *flags, source, "-o", library, "-lm"], check=True)
        envbatch.register_native("Car-v0", library, max_episode_steps=200)
    twins = [built_in("built in, `exact=True`", True), built_in("built in, SIMD", False)]
    cases = [Case("Car-v0", size, hardware.usable_cpus()) for size in (8, 4096, 65_536)]
    return table(
        ["Envs", "Plugin's steps/s (spread)", *(twin.name for twin in twins)],
        (
            [f"{each.case.num_envs:,}", rate(each), *(ratio(each, twin.name) for twin in twins)]
            for each in (measure(case, twins, 31, 0.05) for case in cases)
        ),
    )


def wrappers() -> str:
    def stack(module: Any, clip: Callable[[Any], Any]) -> Callable[[Case], Any]:
        def make(case: Case) -> Any:
            envs = module.NormalizeReward(module.NormalizeObservation(clip(OURS.make(case))))
            return module.RecordEpisodeStatistics(envs)

        return make

    def numpy_clip(envs: Any) -> Any:
        space = envs.single_action_space
        return gymnasiums.TransformAction(
            envs, lambda actions: np.clip(actions, space.low, space.high)
        )

    ours = Library("ours", stack(envbatch.wrappers, envbatch.wrappers.ClipAction))
    theirs = Library("theirs", stack(gymnasiums, numpy_clip))
    rows = []
    for size in (8, 4096, 65_536):
        each = measure(Case("Pendulum-v1", size, hardware.usable_cpus()), [ours, theirs], 31, 0.1)
        wrapped = each.median(ours.name)
        times, share = wrapped / each.median(theirs.name), wrapped / each.median(OURS.name)
        rows.append([f"{size:,}", rate(each, ours.name), report.as_times(times), f"{share:.0%}"])
    return table(
        ["Envs", "Steps/s (spread)", "Gymnasium's wrappers", "Of the unwrapped rate"], rows
    )


def sb3() -> str:
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    def training_rate(envs: Any) -> float:
        agent = PPO("MlpPolicy", envs, n_steps=64, batch_size=512, seed=0, device="cpu")
        start = time.perf_counter()
        return agent.learn(16_384).num_timesteps / (time.perf_counter() - start)

    rows = []
    for env_id in ("CartPole-v1", "HalfCheetah-v5"):
        with collecting_warnings():
            dummy = DummyVecEnv([functools.partial(gymnasium.make, env_id)] * 64)
        both = dummy, envbatch.adapters.to_sb3(envbatch.make_vec(env_id, 64))
        rounds = [[training_rate(envs) for envs in both] for _ in range(4)][1:]
        without, ours = map(statistics.median, zip(*rounds, strict=True))
        rows.append([env_id, f"{without:,.0f}", f"{ours:,.0f}", report.as_times(ours / without)])
    return table(["Env", "`DummyVecEnv`", "`to_sb3`", "Ratio"], rows)


def jax() -> str:
    names, rows = ("gymnax", "envpool-xla"), []
    for task in compiled_tasks(rounds=15, seconds=SECONDS):
        each = task()
        label = dataclasses.replace(each.case, task="").label
        cells = [*(ratio(each, name) for name in names), f"{each.ratio('envbatch-numpy'):.0%}"]
        rows.append([label, f"{each.case.num_envs:,}", rate(each), *cells])
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("jax", "gymnax"))
    headings = ["Env", "Envs", "Steps/s (spread)", *names, "Of the NumPy interface"]
    return f"{table(headings, rows)}\n\nWith {versions}."


def atari() -> str:
    measurements = {
        env_id[4:-3]: measure(Case(env_id, 16, hardware.usable_cpus()), ATARI_PEERS, 5, SECONDS)
        for env_id in ATARI.ids()
        if env_id.startswith("ALE/")
    }
    ratios = {game: each.ratio(each.fastest_peer()) for game, each in measurements.items()}
    lowest, highest = min(ratios, key=ratios.get), max(ratios, key=ratios.get)
    cells = [
        [game, f"{each.median(OURS.name):,.0f}", *(ratio(each, peer.name) for peer in ATARI_PEERS)]
        for game, each in measurements.items()
    ]
    half = len(cells) // 2
    return (
        f"Against the faster peer, the geometric mean of {len(ratios)} games is "
        f"**{statistics.geometric_mean(ratios.values()):.1f}x**. The lowest is "
        f"{ratios[lowest]:.1f}x ({lowest}) and the highest {ratios[highest]:.1f}x ({highest}).\n\n"
    ) + table(
        ["Game", "Steps/s", *(peer.name for peer in ATARI_PEERS)] * 2,
        (left + right for left, right in zip(cells[:half], cells[half:], strict=True)),
    )


def atari_costs() -> str:
    cpus, rows = hardware.usable_cpus(), []
    ATARI.ids()  # registers them
    for library in (OURS, *ATARI_PEERS):
        library.make(Case("ALE/Pong-v5", 1, 1)).close()
        start = time.perf_counter()
        envs = library.make(Case("ALE/Pong-v5", 64, cpus))
        envs.reset()
        seconds = time.perf_counter() - start
        envs.close()
        rows.append(
            [library.name, f"{seconds:.3f} s", memory_of_an_env(library.name, "ALE/Pong-v5")]
        )
    return table(["Library", "Making and resetting 64 envs", "Memory an env, at 256"], rows)


MEMORY_OF_A_STEP = """
import re, envbatch
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
envs = envbatch.make_vec("ALE/Pong-v5", 16)
driver = envbatch.Driver(envs, seed=0)
driver.run(lambda _: envs.action_space.sample(), 1000)
before = peak()
replay = envbatch.replay.Replay(envs, 100_000, frame_stack=4)
driver.on_step(replay.add)
driver.run(lambda _: envs.action_space.sample(), 150_000)
print((peak() - before) / len(replay))
"""


def replay() -> str:
    rows = []
    for task in replay_tasks(rounds=21, seconds=0.1):
        each = task()
        peers = [f"{name} {report.as_times(each.ratio(name))}" for name in list(each.rates)[1:]]
        rows.append([each.case.label, rate(each, OURS.name), "; ".join(peers)])
    size = float(subprocess.check_output([sys.executable, "-c", MEMORY_OF_A_STEP]))
    return (
        table(["Task", "Steps/s (spread)", "envbatch's rate over that of"], rows)
        + f"\n\nA full replay of 100,000 Pong steps with `frame_stack=4` takes {size:,.0f} bytes a "
        f"step, or {size / 84**2:.2f} frames."
    )


def scripts() -> str:
    rows = []
    for task in script_tasks(ROUNDS, seconds=0.3):
        each = task()
        peer = each.fastest_peer()
        rows.append([each.case.label, rate(each), peer, report.as_times(each.ratio(peer))])
    return table(["Envs", "Steps/s (spread)", "Faster peer", "Ratio"], rows)


def crafter(size: int = 256, their_size: int = 24, steps: int = 400) -> str:
    """Gymnasium plays the first of our envs. It steps them in turn, so more would gain nothing."""
    env_id = "CrafterReward-v1"
    actions = np.random.default_rng(0).integers(17, size=(steps, size))

    def rates_of(envs: Any) -> tuple[float, float, float]:
        """Of resets, of the steps before dusk in which no env resets, and of all steps."""
        size, start = envs.num_envs, time.perf_counter()
        result = envs.reset(seed=0)
        resets, times, is_plain = size / (time.perf_counter() - start), [], [True]
        for batch in actions:
            start = time.perf_counter()
            result = envs.step(batch[:size])
            times.append(time.perf_counter() - start)
            is_plain.append(len(times) < 140 and not result[2].any())
        return resets, size / np.mean(times, where=is_plain[:-1]), size / np.mean(times)

    with envbatch.make_vec(env_id, size) as envs:
        before = [rates_of(envs) for _ in range(5)]
        theirs = rates_of(gymnasium.make_vec(env_id, their_size, "sync"))
        ours = np.median(before + [rates_of(envs) for _ in range(5)], axis=0)
    names = ("Resets", "Steps by day, with no reset", "All steps, resets included")
    rows = [
        [name, f"{mine:,.0f}", f"{other:,.1f}", report.as_times(mine / other)]
        for name, mine, other in zip(names, ours, theirs, strict=True)
    ]
    memory = memory_of_an_env(OURS.name, env_id, size=size)
    return (
        table(["In a second", "envbatch", "Gymnasium's sync env", "Ratio"], rows)
        + f"\n\nAn env takes {memory}, with two steps' results."
    )


FIGURES: dict[str, Callable[[], str]] = {
    each.__name__: each
    for each in (
        peers,
        threads,
        memory,
        atari,
        atari_costs,
        mujoco,
        mujoco_memory,
        box2d,
        fast_speed,
        fast_small,
        fast_errors,
        fast_scores,
        dm_control,
        dm_control_errors,
        bsuite,
        minigrid,
        crafter,
        workers,
        portable_workers,
        plugin,
        wrappers,
        sb3,
        scripts,
        replay,
        training,
        trained,
        jax,  # after those that fork, which its threads would endanger
        gpu_training,
        actors,
        rollouts,
    )
}


OCCASIONAL = ("threads", "gpu_training", "actors", "rollouts")
EVERYDAY = tuple(name for name in FIGURES if name not in OCCASIONAL)


def main(names: tuple[str, ...] = EVERYDAY, /) -> None:
    """Measure figures on this machine, which should be doing nothing else.

    Args:
        names: The figures to replace. `threads` needs many cores, `gpu_training` a GPU,
            and `actors` and `rollouts` start Ray.
    """
    for name in names:
        place = re.compile(rf"(?<=<!-- figure: {name} -->\n).*?(?=<!-- end of figure -->)", re.S)
        [page] = [path for path in DOCS.glob("*.md") if place.search(path.read_text())]
        figure = f"{FIGURES[name]()}\n\n{report.machine_line(report.describe_machine())}.\n"
        before, after = place.split(page.read_text(), maxsplit=1)
        page.write_text(before + figure + after)
        print(figure)


if __name__ == "__main__":
    tyro.cli(main)
