"""The error of single steps of fast physics, along the episodes of a policy."""

from gymnasium.envs.registration import EnvSpec

from envbatch._families import family_of
from envbatch._make.entry import make_vec
from envbatch._tools.policies import Policy

# For the 99th percentile, absolute plus relative.
BOUNDS = {"float64": 1e-6, "float32": 0.05}


def errors_of(
    spec: EnvSpec, precision: str, policy: Policy | None, num_envs: int, steps: int, seed: int
) -> list[float]:
    """The worst of each step's observation, reward and termination. None plays at random."""
    with make_vec(spec, num_envs, backend="native", physics="fast", precision=precision) as envs:
        judge, errors = family_of(spec).step_judge(envs), []
        envs.action_space.seed(seed)
        observations, _ = envs.reset(seed=seed)
        for _step in range(steps):
            actions = envs.action_space.sample() if policy is None else policy(observations)
            observations, found = judge(actions)
            errors += found
    return errors
