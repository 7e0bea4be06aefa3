"""What `envbatch train` uses for each family of envs, where that is not the algorithm's default."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from gymnasium.envs.registration import EnvSpec

from envbatch._families.atari.games import is_atari
from envbatch._families.mujoco.tasks import is_mujoco


@dataclass(frozen=True)
class Preset:
    num_envs: int
    # Env steps online, and updates offline.
    steps: int
    settings: dict[str, Any] = field(default_factory=dict)


# The paper's settings for Atari, with the four epochs of OpenAI's Baselines.
PPO_FOR_IMAGES: dict[str, Any] = {
    "hidden_sizes": (512,),
    "learning_rate": 2.5e-4,
    "rollout_length": 128,
    "clip_range": 0.1,
    "value_weight": 0.25,
    "reward_scale": 1.0,
}
_Q_FOR_IMAGES: dict[str, Any] = {
    "hidden_sizes": (512,),
    "learning_rate": 1e-4,
    "anneal": False,
    "batch_size": 32,
    "q_function": {"name": "mean", "huber": 1.0},
    "target_period": 2000,
}
_LARGE: dict[str, Any] = {"hidden_sizes": (256, 256), "learning_rate": 3e-4}
_OFFLINE = {
    "other": Preset(1, 10_000),
    "mujoco": Preset(1, 500_000, _LARGE),
    "atari": Preset(1, 500_000, {"hidden_sizes": (512,), "learning_rate": 1e-4, "batch_size": 32}),
}
_PRESETS = {
    "ppo": {
        "other": Preset(128, 500_000),
        "atari": Preset(16, 10_000_000, PPO_FOR_IMAGES),
        "mujoco": Preset(
            32,
            1_000_000,
            {
                "observation_scaler": "standard",
                "learning_rate": 1e-3,
                "rollout_length": 64,
                "epochs": 10,
                "minibatches": 8,
                "entropy_weight": 0.0,
            },
        ),
    },
    "dqn": {
        "other": Preset(
            16, 200_000, {"hidden_sizes": (64, 64), "n_step": 8, "observation_scaler": "standard"}
        ),
        "atari": Preset(
            16,
            10_000_000,
            _Q_FOR_IMAGES
            | {
                "capacity": 500_000,
                "warmup_steps": 50_000,
                "updates_per_step": 0.25,
                "exploring_share": 0.1,
                "last_epsilon": 0.01,
            },
        ),
    },
    "sac": {
        "other": Preset(4, 20_000),
        "mujoco": Preset(4, 1_000_000, _LARGE | {"updates_per_step": 1.0, "warmup_steps": 5000}),
    },
    "discrete_cql": _OFFLINE | {"atari": Preset(1, 500_000, _Q_FOR_IMAGES)},
}


def preset_for(algorithm: str, spec: EnvSpec | None) -> Preset:
    presets = _PRESETS.get(algorithm, _OFFLINE)
    family = "other"
    if spec is not None:
        family = "atari" if is_atari(spec) else "mujoco" if is_mujoco(spec) else family
    preset = presets.get(family, presets["other"])
    return dataclasses.replace(preset, settings={"cuda_graphs": True} | preset.settings)
