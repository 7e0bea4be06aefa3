"""The learners' defaults for DeepMind Control."""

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
# Steps are cheap there, so each is learnt from less often.
_FAST_PPO = {"learning_rate": 2e-3, "rollout_length": 32, "epochs": 4, "minibatches": 8}

DEFAULTS = {
    "ppo": LearnerDefaults(32, 1_000_000, _PPO),
    "sac": LearnerDefaults(4, 500_000, _LARGE | {"updates_per_step": 0.5, "warmup_steps": 5000}),
    OFFLINE: LearnerDefaults(1, 500_000, _LARGE),
}
FAST_DEFAULTS = {"ppo": LearnerDefaults(256, 4_000_000, _PPO | _FAST_PPO)}
