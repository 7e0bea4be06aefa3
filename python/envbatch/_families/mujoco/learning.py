"""The learners' defaults for MuJoCo."""

from envbatch._families.learner_defaults import (
    LARGE_NETWORKS,
    OFFLINE,
    PPO_FOR_ROBOTS,
    LearnerDefaults,
)

DEFAULTS = {
    "ppo": LearnerDefaults(32, 1_000_000, PPO_FOR_ROBOTS),
    "sac": LearnerDefaults(
        4, 1_000_000, LARGE_NETWORKS | {"updates_per_step": 1.0, "warmup_steps": 5000}
    ),
    "dreamer": LearnerDefaults(16, 1_000_000),
    OFFLINE: LearnerDefaults(1, 500_000, LARGE_NETWORKS),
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
FAST_DEFAULTS = {"ppo": LearnerDefaults(256, 2_000_000, PPO_FOR_ROBOTS | _FAST_PPO)}
