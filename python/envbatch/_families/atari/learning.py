"""The learners' defaults for Atari."""

from typing import Any

from envbatch._families.learner_defaults import (
    DREAMER_FOR_IMAGES,
    OFFLINE,
    PPO_FOR_IMAGES,
    LearnerDefaults,
)

_NETWORK: dict[str, Any] = {"hidden_sizes": (512,), "learning_rate": 1e-4, "batch_size": 32}
_Q_LEARNING = _NETWORK | {
    "anneal": False,
    "q_function": {"name": "mean", "huber": 1.0},
    "target_period": 2000,
}
_EXPLORING = {
    "capacity": 500_000,
    "warmup_steps": 50_000,
    "updates_per_step": 0.25,
    "exploring_share": 0.1,
    "last_epsilon": 0.01,
}

DEFAULTS = {
    "ppo": LearnerDefaults(16, 10_000_000, PPO_FOR_IMAGES),
    "dqn": LearnerDefaults(16, 10_000_000, _Q_LEARNING | _EXPLORING),
    "dreamer": LearnerDefaults(16, 1_000_000, DREAMER_FOR_IMAGES, preset="dreamer"),
    "discrete_cql": LearnerDefaults(1, 500_000, _Q_LEARNING),
    OFFLINE: LearnerDefaults(1, 500_000, _NETWORK),
}
