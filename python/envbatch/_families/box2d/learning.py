"""The learners' defaults for Box2D's envs, by task."""

from typing import Any

from envbatch._families.learner_defaults import (
    DREAMER_FOR_IMAGES,
    LARGE_NETWORKS,
    OFFLINE,
    PPO_FOR_IMAGES,
    LearnerDefaults,
)

_SAC = LARGE_NETWORKS | {"updates_per_step": 1.0, "warmup_steps": 5000}
# The reward for a landing comes some hundreds of steps after the descent that earned it. It
# also needs the engines to be off for half a second, which a bonus for entropy works against.
_LANDING = {
    "observation_scaler": "standard",
    "gamma": 0.999,
    "gae_lambda": 0.98,
    "entropy_weight": 0.0,
    "rollout_length": 128,
    "minibatches": 8,
}
_WALKING = {
    "observation_scaler": "standard",
    "learning_rate": 1e-3,
    "rollout_length": 128,
    "epochs": 10,
    "minibatches": 8,
    "entropy_weight": 0.0,
}
_DRIVING = PPO_FOR_IMAGES | {"reward_scale": 0.1, "clip_range": 0.2, "entropy_weight": 0.0}
_FROM_PICTURES: dict[str, Any] = {"hidden_sizes": (512,), "learning_rate": 1e-4, "batch_size": 32}
_REPLAYING_PICTURES = _FROM_PICTURES | {"capacity": 100_000, "warmup_steps": 10_000}

DEFAULTS = {
    "lunar_lander": {
        "ppo": LearnerDefaults(64, 2_500_000, _LANDING),
        "sac": LearnerDefaults(4, 300_000, _SAC),
        "dreamer": LearnerDefaults(16, 300_000),
    },
    "bipedal_walker": {
        "ppo": LearnerDefaults(32, 3_000_000, _WALKING),
        "sac": LearnerDefaults(4, 500_000, _SAC),
        "dreamer": LearnerDefaults(16, 500_000),
        OFFLINE: LearnerDefaults(1, 500_000, LARGE_NETWORKS),
    },
    "car_racing": {
        "ppo": LearnerDefaults(16, 4_000_000, _DRIVING),
        "dqn": LearnerDefaults(16, 1_000_000, _REPLAYING_PICTURES),
        "sac": LearnerDefaults(4, 1_000_000, _REPLAYING_PICTURES),
        "dreamer": LearnerDefaults(16, 1_000_000, DREAMER_FOR_IMAGES),
        OFFLINE: LearnerDefaults(1, 500_000, _FROM_PICTURES),
    },
}
