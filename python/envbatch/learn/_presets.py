"""Chooses an algorithm's defaults for an env."""

import dataclasses

from gymnasium.envs.registration import EnvSpec

from envbatch._families import OTHERS, family_of
from envbatch._families.learner_defaults import GENERAL, OFFLINE, LearnerDefaults


def preset_for(algorithm: str, spec: EnvSpec | None) -> LearnerDefaults:
    known = GENERAL | dict((OTHERS if spec is None else family_of(spec)).learner_defaults)
    preset = known.get(algorithm, known[OFFLINE])
    return dataclasses.replace(preset, settings={"cuda_graphs": True} | preset.settings)
