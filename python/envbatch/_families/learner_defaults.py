"""What `envbatch train` uses for a family's envs, where that is not the algorithm's default."""

from dataclasses import dataclass, field
from typing import Any

# A family's entry for every offline algorithm that has none of its own.
OFFLINE = "offline"


@dataclass(frozen=True)
class LearnerDefaults:
    num_envs: int
    # Env steps online, and updates offline.
    steps: int
    settings: dict[str, Any] = field(default_factory=dict)
    # For a new run whose flags name none.
    preset: str | None = None


# The paper's weights suit the thousands of numbers in an image. With only a few, they leave a model
# too vague to show a slow drift, and a policy that has learnt to balance forgets it again.
_DREAMER_FOR_FEW_NUMBERS: dict[str, Any] = {
    "observation_scaler": "standard",
    "observation_weight": 100,
    "free_nats": 0.1,
    "gamma": 0.99,
    "actor_rate_share": 0.3,
    "entropy_weight": 2e-3,
    "anneal": True,
}

# For a family that has no entry of its own.
GENERAL = {
    "ppo": LearnerDefaults(128, 500_000),
    "dqn": LearnerDefaults(
        16, 200_000, {"hidden_sizes": (64, 64), "n_step": 8, "observation_scaler": "standard"}
    ),
    "sac": LearnerDefaults(4, 20_000),
    "dreamer": LearnerDefaults(16, 150_000, _DREAMER_FOR_FEW_NUMBERS),
    OFFLINE: LearnerDefaults(1, 10_000),
}

# An image takes far more of the replay than a state does.
DREAMER_FOR_IMAGES: dict[str, Any] = {"capacity": 250_000}

# The PPO paper's settings for pictures, with the four epochs of OpenAI's Baselines.
PPO_FOR_IMAGES: dict[str, Any] = {
    "hidden_sizes": (512,),
    "learning_rate": 2.5e-4,
    "rollout_length": 128,
    "clip_range": 0.1,
    "value_weight": 0.25,
    "reward_scale": 1.0,
}

# For continuous control from states.
LARGE_NETWORKS: dict[str, Any] = {"hidden_sizes": (256, 256), "learning_rate": 3e-4}
PPO_FOR_ROBOTS: dict[str, Any] = {
    "observation_scaler": "standard",
    "learning_rate": 1e-3,
    "rollout_length": 64,
    "epochs": 10,
    "minibatches": 8,
    "entropy_weight": 0.0,
}
