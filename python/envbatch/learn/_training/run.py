"""What a call of `fit` or `fit_online` keeps and measures."""

import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from envbatch._recipe import Recipe
from envbatch._support.inputs import real_number, true_or_false
from envbatch._support.keys import as_count


@dataclass
class Run:
    """Says where a training keeps its files, and how it is scored as it goes.

    Args:
        folder: Gets the config, the agent, logs, a curve and checkpoints. It must hold no run yet.
        resume: Go on from the folder's checkpoint instead, until `steps` in all.
        allow_pickle: Restore Python envs, whose snapshots can run code. Otherwise they start new
            episodes.
        checkpoint_seconds: The time between checkpoints. Ctrl-C, SIGTERM and the end save one too.
        evaluators: Named functions from the agent to a score, such as an `EnvReturn`.
        evaluate_every: How many steps apart they run. By default they run ten times.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import PPO, Run
        >>> envs = envbatch.make_vec("CartPole-v1", 2)
        >>> PPO().fit_online(envs, 64, run=Run("run")).steps
        64
        >>> PPO().fit_online(envs, 128, run=Run("run", resume=True)).steps
        128
    """

    folder: str | os.PathLike[str] | None = None
    _: KW_ONLY
    resume: bool = False
    allow_pickle: bool = False
    checkpoint_seconds: float = 60
    evaluators: Mapping[str, Callable[[Any], float]] = field(default_factory=dict)
    evaluate_every: int | None = None
    # What `envbatch train` adds to the config, and the envs that it scores an offline agent on.
    _recipe: Recipe | None = field(default=None, init=False, repr=False)
    _config: Mapping[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.resume = true_or_false("resume", self.resume)
        self.allow_pickle = true_or_false("allow_pickle", self.allow_pickle)
        self.checkpoint_seconds = real_number("checkpoint_seconds", self.checkpoint_seconds, 0)
        if self.evaluate_every is not None:
            self.evaluate_every = as_count("evaluate_every", self.evaluate_every, 1)
        if self.resume and self.folder is None:
            raise ValueError("resume needs the run's folder.")
        if not isinstance(self.evaluators, Mapping) or not all(
            map(callable, self.evaluators.values())
        ):
            raise TypeError("evaluators must be a dictionary of functions of an agent.")


RunLike = Run | str | os.PathLike[str] | None
