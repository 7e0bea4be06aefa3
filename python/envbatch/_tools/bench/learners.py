"""What the benchmarks of training share."""

import contextlib
import importlib.util
from collections.abc import Iterator
from typing import Any


class FinishedError(Exception):
    """Ends a training from inside its callback."""


def sb3_agent(algorithm: str, env_id: str, num_envs: int, **settings: Any) -> Any:
    import stable_baselines3
    from stable_baselines3.common.env_util import make_vec_env

    make = getattr(stable_baselines3, algorithm)
    return make("MlpPolicy", make_vec_env(env_id, num_envs), device="cpu", **settings)


def missing_peer() -> dict[str, str]:
    return {} if importlib.util.find_spec("stable_baselines3") else {"sb3": "not installed"}


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Both libraries are fastest so, with networks this small."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
