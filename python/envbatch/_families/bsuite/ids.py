"""Our ids for bsuite's. Gymnasium allows only one slash, so `catch/0` is `bsuite/catch.0` there."""

import re

import gymnasium
from gymnasium.envs.registration import EnvSpec

# Stored specs and pickles name this class.
ENTRY_POINT = "envbatch._families.bsuite.env:BsuiteEnv"
# How many settings each has. They are listed here since importing bsuite takes most of a second.
EXPERIMENTS = {
    **{
        name + variant: 20
        for name in ("bandit", "cartpole", "catch", "mountain_car")
        for variant in ("", "_noise", "_scale")
    },
    **{"deep_sea": 21, "deep_sea_stochastic": 21, "discounting_chain": 20},
    **{"memory_len": 23, "memory_size": 17, "umbrella_distract": 23, "umbrella_length": 23},
}


def register_all() -> None:
    for name, count in EXPERIMENTS.items():
        for setting in range(count):
            env_id, arguments = f"bsuite/{name}.{setting}", {"bsuite_id": f"{name}/{setting}"}
            # `register` would look through the whole registry for each.
            gymnasium.registry[env_id] = EnvSpec(env_id, ENTRY_POINT, kwargs=arguments)


def registered_name(name: str) -> str:
    return re.sub(r"^(bsuite/\w+)/(\d+)$", r"\1.\2", name, flags=re.IGNORECASE)
