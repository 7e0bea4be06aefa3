"""`envbatch train`."""

import contextlib
import dataclasses
import functools
import io
import os
import sys
from pathlib import Path
from typing import Any

from envbatch._recipe import Recipe, make_envs, obstacles_to
from envbatch._recipe.known_wrappers import is_onlooker
from envbatch._recipe.scoring import for_scoring
from envbatch._support import hardware
from envbatch._support.keys import as_count
from envbatch._tools.cli.display import Display
from envbatch._tools.cli.env_flags import EnvFlags, note
from envbatch._tools.cli.evaluate import print_score, save_dream
from envbatch._tools.cli.stored_envs import note_missing_recipe

_MANY_WEIGHTS = 2_000_000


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
    env_arg: tuple[str, ...] = (),
    preset: str | None = None,
    wrapper: tuple[str, ...] | None = None,
    autoreset_mode: str | None = None,
    exact: bool = False,
    physics: str | None = None,
    precision: str | None = None,
) -> None:
    """Train an agent, save it and score it in plain Gymnasium.

    Args:
        algorithm: ppo, dqn, sac or dreamer; or with --dataset, bc, cql, iql, dqn or sac.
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
        env_arg: Arguments of the env, such as is_slippery=False max_episode_steps=50.
        preset: Whose Atari preprocessing to follow, such as deepmind.
        wrapper: Wrappers from the inside outwards, such as ImgObsWrapper
            'FrameStackObservation(4)'. A name is envbatch's, Gymnasium's or MiniGrid's, or your
            own as module:Class.
        autoreset_mode: NextStep, SameStep or Disabled. NextStep by default.
        exact: Use the C library's maths in native envs.
        physics: reference, or fast for our own engine under MuJoCo's tasks.
        precision: Of fast physics: float64, the default, or float32.
    """
    from envbatch.learn import PPO, Dreamer, Run  # first, as it names a missing extra

    # isort: split
    from envbatch._tools.cli.train_plan import plan_training
    from envbatch.learn._devices import find_device
    from envbatch.learn._settings import read_config

    if resume and not (out / "config.json").is_file():
        raise FileNotFoundError(f"{out} holds no run to resume: it has no config.json.")
    stored = read_config(config or out) if config or resume else {}
    flags = {"algorithm": algorithm, "steps": steps, "num_envs": num_envs, "dataset": dataset}
    env_flags = EnvFlags(
        env_id, env_arg, preset, wrapper, autoreset_mode, exact or None, physics, precision
    )
    plan = plan_training(stored, flags, env_flags, set)
    learner, recipe, data = plan.learner, plan.recipe, plan.data
    if resume and data is None and stored.get("recipe") is None:
        note_missing_recipe(out)
    if data is not None and data.recipe is None and recipe is not None and not resume:
        note_missing_recipe(plan.sources["dataset"])

    ranks, rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
    is_parallel = ranks > 1 and "TORCHELASTIC_RUN_ID" in os.environ
    if (is_parallel or halves) and learner is not PPO:
        raise ValueError(f"Only ppo trains under torchrun or with --halves, not {learner.NAME}.")
    if is_parallel and str(find_device(device)) == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
    own = {"device": device} | ({} if seed is None else {"seed": seed})
    agent = learner._from_settings(*plan.settings, own)
    run = Run(out, resume=resume, allow_pickle=allow_pickle)
    run._config = plan.sources

    with contextlib.ExitStack() as stack:
        if is_parallel and rank > 0:
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        if data is not None:
            run._recipe = recipe
            agent._build_for(data.observation_space, data.action_space)
            fit, what = functools.partial(agent.fit, data), f"{len(data):,} stored steps"
        else:
            assert recipe is not None
            count = as_count("--num-envs", plan.num_envs, 1)
            sharers = int(os.environ["LOCAL_WORLD_SIZE"]) if is_parallel else 1
            threads = max(hardware.usable_cpus() // sharers, 1)
            sizes = [count // 2, count - count // 2] if halves and count > 1 else [count]
            options = _backend_options(recipe, threads, resume)
            groups = [
                stack.enter_context(contextlib.closing(make_envs(recipe, size, **options)))
                for size in sizes
            ]
            agent._build_for(groups[0].single_observation_space, groups[0].single_action_space)
            fit = functools.partial(agent.fit_online, groups if len(groups) > 1 else groups[0])
            what = f"{count:,} envs of {recipe.name}"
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
    if (trained_on := agent._recipe) is None:
        return
    if data is None:
        trained_on = _with_classes_of(recipe, trained_on)
    if obstacles := obstacles_to(for_scoring(trained_on)[0]):
        note(f"the agent is not scored, as its envs cannot be made again: {'; '.join(obstacles)}.")
    else:
        if learner is Dreamer:
            save_dream(agent, trained_on, agent.seed, out / "imagined.png")
        print_score(agent, trained_on, agent.seed)


def _backend_options(recipe: Recipe, threads: int, resume: bool) -> dict[str, Any]:
    # The snapshots of envs on workers fit only envs on workers.
    if resume and recipe.backend == "process":
        return {"backend": "process", "num_workers": threads}
    return {"num_threads": threads}


def _with_classes_of(planned: Any, trained_on: Recipe) -> Recipe:
    """The plan has the classes that the user named, and the training has the statistics."""
    made = [each for each in planned.vector_wrappers if not is_onlooker(each.name)]
    return planned.with_vector_wrappers(  # type: ignore[no-any-return]
        dataclasses.replace(each, statistics=trained.statistics)
        for each, trained in zip(made, trained_on.vector_wrappers, strict=True)
    )


def _choose_threads(agent: Any) -> None:
    import torch

    # On a small network, more threads only wait for each other. Beside a GPU, they would take the
    # envs' cores.
    is_small = sum(map(len, agent._weights.values())) < _MANY_WEIGHTS
    if (is_small and len(agent._observations.shapes) == 1) or agent.device.type == "cuda":
        torch.set_num_threads(1)
