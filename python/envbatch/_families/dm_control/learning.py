"""The learners' defaults for DeepMind Control."""

from envbatch._families.learner_defaults import (
    LARGE_NETWORKS,
    OFFLINE,
    PPO_FOR_ROBOTS,
    LearnerDefaults,
)

# Steps are cheap there, so each is learnt from less often.
_FAST_PPO = {"learning_rate": 2e-3, "rollout_length": 32, "epochs": 4, "minibatches": 8}

DEFAULTS = {
    "ppo": LearnerDefaults(32, 1_000_000, PPO_FOR_ROBOTS),
    "sac": LearnerDefaults(
        4, 500_000, LARGE_NETWORKS | {"updates_per_step": 0.5, "warmup_steps": 5000}
    ),
    "dreamer": LearnerDefaults(16, 500_000),
    OFFLINE: LearnerDefaults(1, 500_000, LARGE_NETWORKS),
}
FAST_DEFAULTS = {"ppo": LearnerDefaults(256, 4_000_000, PPO_FOR_ROBOTS | _FAST_PPO)}
