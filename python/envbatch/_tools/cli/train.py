"""`envbatch train`."""

import contextlib
import functools
import io
import os
import sys
from pathlib import Path
from typing import Any

from envbatch._make.entry import make_vec
from envbatch._support import hardware
from envbatch._tools.cli.display import Display
from envbatch._tools.cli.evaluate import print_score


def train(
    algorithm: str | None = None,
    env_id: str | None = None,
    /,
    *,
    out: Path,
    seed: int | None = None,
    steps: int | None = None,
    num_envs: int | None = None,
    device: str = "auto",
    dataset: str | None = None,
    config: Path | None = None,
    set: tuple[str, ...] = (),
    resume: bool = False,
    allow_pickle: bool = False,
    halves: bool = False,
) -> None:
    """Train an agent, save it and score it in plain Gymnasium.

    Args:
        algorithm: ppo, dqn or sac; or with --dataset, bc, cql, iql, dqn or sac.
        env_id: The env to train on. With --dataset, the env to score on.
        out: The folder for the run. It must not hold one already.
        seed: Seeds the envs, the networks and the exploration. 0 by default.
        steps: How many env steps to train for, or updates with --dataset. It depends on the env.
        num_envs: How many envs to step at once, on each rank. It depends on the env.
        device: auto, cpu, cuda or cuda:N.
        dataset: Train offline, on this folder or Minari id.
        config: A run's config.json, which the other arguments override.
        set: Settings of the algorithm, such as learning_rate=3e-4 hidden_sizes=[64,64].
        resume: Go on from the checkpoint in --out, with that run's config.
        allow_pickle: Let --resume restore Python envs, whose snapshots can run code.
        halves: Let PPO step one half of the envs while a GPU chooses the other's actions.
    """
    from envbatch.learn import PPO, Run  # first, as it names a missing extra

    # isort: split
    from envbatch._tools.cli.train_plan import plan_training
    from envbatch.learn._devices import find_device
    from envbatch.learn._settings import as_count, read_config

    if resume and not (out / "config.json").is_file():
        raise FileNotFoundError(f"{out} holds no run to resume: it has no config.json.")
    stored = read_config(config or out) if config or resume else {}
    flags = {"algorithm": algorithm, "steps": steps, "num_envs": num_envs, "dataset": dataset}
    plan = plan_training(stored, flags, env_id, set)
    learner, spec, data = plan.learner, plan.spec, plan.data

    ranks, rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
    is_parallel = ranks > 1 and "TORCHELASTIC_RUN_ID" in os.environ
    if (is_parallel or halves) and learner is not PPO:
        raise ValueError(f"Only ppo trains under torchrun or with --halves, not {learner.NAME}.")
    if is_parallel and str(find_device(device)) == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
    own = {"device": device} | ({} if seed is None else {"seed": seed})
    agent = learner._with(*plan.settings, own)
    run = Run(out, resume=resume, allow_pickle=allow_pickle)
    run._config = plan.sources

    with contextlib.ExitStack() as stack:
        if is_parallel and rank > 0:
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        if data is not None:
            agent._meet(data.observation_space, data.action_space)
            fit, what = functools.partial(agent.fit, data), f"{len(data):,} stored steps"
        else:
            assert spec is not None
            count = as_count("--num-envs", plan.num_envs, 1)
            sharers = int(os.environ["LOCAL_WORLD_SIZE"]) if is_parallel else 1
            threads = max(hardware.usable_cpus() // sharers, 1)
            sizes = [count // 2, count - count // 2] if halves and count > 1 else [count]
            groups = [stack.enter_context(make_vec(spec.id, n, num_threads=threads)) for n in sizes]
            agent._meet(groups[0].single_observation_space, groups[0].single_action_space)
            fit = functools.partial(agent.fit_online, groups if len(groups) > 1 else groups[0])
            what = f"{count:,} envs of {spec.id}"
        if is_parallel:
            fit = functools.partial(fit, data_parallel=True)
            what = f"{ranks} ranks, each with {what}"
        _choose_threads(agent)
        print(f"Training {learner.__name__} on {what}, on {agent.device}.", flush=True)
        unit = "steps" if data is None else "updates"
        try:
            with Display(plan.steps, unit) as display:
                fit(plan.steps, on_update=display.show, run=run)
        except KeyboardInterrupt:
            print(
                f"Stopped. Go on from the last checkpoint in {out} with --resume.", file=sys.stderr
            )
            raise
    if is_parallel and rank > 0:
        return
    print(f"Saved the agent in {out} after {getattr(agent, unit):,} {unit}.")
    if spec is not None:
        print_score(agent, spec, agent.seed)


def _choose_threads(agent: Any) -> None:
    import torch

    # On a small network, more threads only wait for each other. Beside a GPU, they would take the
    # envs' cores.
    if len(agent._observations.shapes) == 1 or agent.device.type == "cuda":
        torch.set_num_threads(1)
