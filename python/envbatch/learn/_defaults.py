"""Chooses an algorithm's defaults for an env."""

import dataclasses

from gymnasium.envs.registration import EnvSpec

from envbatch._families import OTHERS, family_of
from envbatch._families.learner_defaults import GENERAL, OFFLINE, LearnerDefaults


def defaults_for(algorithm: str, spec: EnvSpec | None) -> LearnerDefaults:
    known = GENERAL | dict((OTHERS if spec is None else family_of(spec)).learner_defaults)
    chosen = known.get(algorithm, known[OFFLINE])
    return dataclasses.replace(chosen, settings={"cuda_graphs": True} | chosen.settings)
