"""Agents that learn from vector envs and from datasets, on PyTorch. Needs the `learn` extra."""

from envbatch._support.extras import require_extra as _require_extra

_require_extra("learn", "torch", "safetensors")

from envbatch.learn._agent import Agent  # noqa: E402
from envbatch.learn._algorithms.bc import BC  # noqa: E402
from envbatch.learn._algorithms.cql import CQL, DiscreteCQL  # noqa: E402
from envbatch.learn._algorithms.dqn import DQN  # noqa: E402
from envbatch.learn._algorithms.iql import IQL  # noqa: E402
from envbatch.learn._algorithms.loading import from_json, load  # noqa: E402
from envbatch.learn._algorithms.ppo import PPO  # noqa: E402
from envbatch.learn._algorithms.sac import SAC  # noqa: E402
from envbatch.learn._dreamer.agent import Dreamer  # noqa: E402
from envbatch.learn._evaluators import EnvReturn, InitialValue, SoftOPC, TDError  # noqa: E402
from envbatch.learn._networks.parts import register  # noqa: E402
from envbatch.learn._networks.scalers import Scaler  # noqa: E402
from envbatch.learn._training.progress import DivergedError, Progress  # noqa: E402
from envbatch.learn._training.run import Run  # noqa: E402

__all__ = [
    "BC",
    "CQL",
    "DQN",
    "IQL",
    "PPO",
    "SAC",
    "Agent",
    "DiscreteCQL",
    "DivergedError",
    "Dreamer",
    "EnvReturn",
    "InitialValue",
    "Progress",
    "Run",
    "Scaler",
    "SoftOPC",
    "TDError",
    "from_json",
    "load",
    "register",
]
