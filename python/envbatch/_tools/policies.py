"""A saved agent as a plain function, for tools that play bare envs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from envbatch._recipe.scoring import for_scoring

Policy = Callable[[Any], Any]


def policy_in(folder: Path) -> Policy:
    from envbatch.learn import load  # first, as it names a missing extra

    # isort: split
    import torch

    agent = load(folder, device="cpu")
    if agent._state_size() or agent._is_masked():
        raise ValueError(
            f"The agent in {folder} needs a state or action masks, and here it is given only "
            "observations."
        )
    if agent._recipe is not None:
        recipe = for_scoring(agent._recipe)[0]
        wrappers = [each for env in recipe.envs for each in env.wrappers]
        if names := [each.short_name for each in (*wrappers, *recipe.vector_wrappers)]:
            raise ValueError(f"The agent in {folder} needs {names[0]}, and these envs are bare.")
    # Its idle threads would spin on the envs' cores.
    torch.set_num_threads(1)
    policy: Policy = agent.predict
    return policy
