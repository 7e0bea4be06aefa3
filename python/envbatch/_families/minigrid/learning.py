"""The learners' defaults for MiniGrid."""

from envbatch._families.learner_defaults import LearnerDefaults

# An episode's one reward is at most 1, so PPO's usual scale would leave next to nothing of it.
# Until the first reward, the advantages are noise, and only the entropy keeps the agent exploring.
_PPO = {"reward_scale": 1.0, "observation_scaler": "standard", "entropy_weight": 0.05}

DEFAULTS = {
    "ppo": LearnerDefaults(64, 500_000, _PPO),
    "dreamer": LearnerDefaults(16, 100_000),
}
# The networks cannot read the mission's sentence.
WRAPPERS = ("ImgObsWrapper",)
