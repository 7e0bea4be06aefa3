"""Chooses an algorithm's defaults for an env."""

import dataclasses

from gymnasium.envs.registration import EnvSpec

from envbatch._families import OTHERS, family_of
from envbatch._families.learner_defaults import GENERAL, OFFLINE, LearnerDefaults


def defaults_for(algorithm: str, spec: EnvSpec | None, is_fast: bool = False) -> LearnerDefaults:
    family = OTHERS if spec is None else family_of(spec)
    known = {
        **GENERAL,
        **({} if spec is None else family.learner_defaults_of(spec)),
        **(family.fast_learner_defaults if is_fast else {}),
    }
    chosen = known.get(algorithm, known[OFFLINE])
    return dataclasses.replace(chosen, settings={"cuda_graphs": True} | chosen.settings)
