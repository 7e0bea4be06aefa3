"""The learners' defaults for MiniGrid, whose one reward is at most 1 and comes at the very end."""

from envbatch._families.learner_defaults import LearnerDefaults

DEFAULTS = {
    "ppo": LearnerDefaults(64, 500_000, {}),
}
