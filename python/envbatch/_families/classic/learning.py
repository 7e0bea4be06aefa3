"""The learners' defaults for classic control.

A small network's update costs about the same whatever its batch, so these make few large ones.
"""

from envbatch._families.learner_defaults import GENERAL, LearnerDefaults

_DQN = GENERAL["dqn"].settings | {
    "batch_size": 256,
    "updates_per_step": 0.03,
    "learning_rate": 2e-3,
    "target_period": 50,
}
_SAC = {
    "hidden_sizes": (64, 64),
    "updates_per_step": 0.15,
    "learning_rate": 3e-3,
    "target_rate": 0.03,
    "n_step": 3,
    "first_temperature": 0.3,
}

DEFAULTS = {
    "dqn": LearnerDefaults(32, 200_000, _DQN),
    "sac": LearnerDefaults(16, 16_000, _SAC),
}
# CartPole is solved in half the steps that Acrobot's sparse reward needs.
BY_TASK = {"cartpole": {"dqn": LearnerDefaults(32, 100_000, _DQN)}}
