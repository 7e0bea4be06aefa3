"""The learners' defaults for MuJoCo."""

from typing import Any

from envbatch._families.learner_defaults import OFFLINE, LearnerDefaults

_LARGE: dict[str, Any] = {"hidden_sizes": (256, 256), "learning_rate": 3e-4}
_PPO = {
    "observation_scaler": "standard",
    "learning_rate": 1e-3,
    "rollout_length": 64,
    "epochs": 10,
    "minibatches": 8,
    "entropy_weight": 0.0,
}

DEFAULTS = {
    "ppo": LearnerDefaults(32, 1_000_000, _PPO),
    "sac": LearnerDefaults(4, 1_000_000, _LARGE | {"updates_per_step": 1.0, "warmup_steps": 5000}),
    OFFLINE: LearnerDefaults(1, 500_000, _LARGE),
}
# Steps are cheap there, so each is learnt from less often. With the usual noise in its actions,
# HalfCheetah falls on its back early in half of the runs, and learns to run like that.
_FAST_PPO = {
    "learning_rate": 2e-3,
    "rollout_length": 16,
    "epochs": 4,
    "minibatches": 4,
    "initial_deviation": 0.5,
}
FAST_DEFAULTS = {"ppo": LearnerDefaults(256, 2_000_000, _PPO | _FAST_PPO)}
