"""The learners' defaults for Crafter, whose benchmark allows a million steps."""

from typing import Any

from envbatch._families.learner_defaults import (
    DREAMER_FOR_IMAGES,
    OFFLINE,
    PPO_FOR_IMAGES,
    LearnerDefaults,
)

_NETWORK: dict[str, Any] = {"hidden_sizes": (512,), "learning_rate": 1e-4, "batch_size": 32}
# A reward follows its cause within a few steps.
_PPO = {"gamma": 0.95, "rollout_length": 64, "clip_range": 0.2, "learning_rate": 5e-4}
_DQN = {
    "anneal": False,
    "gamma": 0.95,
    "n_step": 3,
    "target_period": 2000,
    "capacity": 200_000,
    "warmup_steps": 10_000,
    "updates_per_step": 0.25,
    "exploring_share": 0.1,
    "last_epsilon": 0.05,
}
# With the paper's entropy, the small model's policy settles on a few actions and stops exploring.
_DREAMER = {"gamma": 0.95, "horizon": 8, "entropy_weight": 5e-3, "anneal": True}

DEFAULTS = {
    "ppo": LearnerDefaults(16, 1_000_000, PPO_FOR_IMAGES | _PPO),
    "dqn": LearnerDefaults(16, 1_000_000, _NETWORK | _DQN),
    "dreamer": LearnerDefaults(16, 1_000_000, DREAMER_FOR_IMAGES | _DREAMER),
    OFFLINE: LearnerDefaults(1, 100_000, _NETWORK),
}
