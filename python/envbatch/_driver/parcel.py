"""A policy on its way to the actors, as it is at this moment.

A plain copy would be wrong in three ways. Every actor would draw the same random numbers, again in
every rollout. A copy of the envs or of the driver would bring actors and replays with it. And an
actor would keep a script's classes as it first saw them, with the variables that they saw then.
"""

import io
import pickle
import random
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from envbatch._driver.policy import Policy
from envbatch._support import script_objects
from envbatch._vector.contract import PoolVectorEnv

_SEEDS = 2**31


class _StandIn(NamedTuple):
    """Says what an actor puts in the place of one of the policy's objects."""

    kind: str
    # Drawn from the object, so that the caller's seeds decide what the actors draw.
    seed: int = 0
    detail: Any = None


class Parcel:
    def __init__(self, policy: Policy, driver: Any) -> None:
        packer = _Packer(file := io.BytesIO(), driver)
        try:
            packer.dump(policy)
        except Exception as error:
            raise TypeError(
                f"With rollout, the policy is pickled and sent to the actors, and this one cannot "
                f"be: {error}. Let it refer only to what it needs. No env was stepped."
            ) from error
        self._pickled, self._stand_ins = file.getvalue(), packer.stand_ins
        self._global_seeds = [random.randrange(_SEEDS), int(np.random.randint(_SEEDS))]
        self._global_seeds.append(_drawn_by_torch(None) if "torch" in sys.modules else 0)

    def open(self, pool: PoolVectorEnv, first_env: int) -> Policy:
        def own(seed: int) -> int:
            return int(np.random.SeedSequence([seed, first_env]).generate_state(1)[0])

        made = [_made(each.kind, own(each.seed), each.detail, pool) for each in self._stand_ins]
        policy: Policy = _Unpacker(io.BytesIO(self._pickled), made).load()
        for_python, for_numpy, for_torch = map(own, self._global_seeds)
        random.seed(for_python)
        np.random.seed(for_numpy)
        if (torch := sys.modules.get("torch")) and self._global_seeds[2]:
            torch.manual_seed(for_torch)
        return policy


class _Packer(script_objects._Pickler):
    def __init__(self, file: io.BytesIO, driver: Any) -> None:
        super().__init__(file)
        self._driver = driver
        self.stand_ins: list[_StandIn] = []
        # The objects are held, as one that was freed could pass its id on.
        self._places: dict[int, tuple[int, Any]] = {}

    def persistent_id(self, value: Any) -> int | None:
        if id(value) not in self._places:
            if (stand_in := self._stand_in_for(value)) is None:
                return None
            self._places[id(value)] = len(self.stand_ins), value
            self.stand_ins.append(stand_in)
        return self._places[id(value)][0]

    def reducer_override(self, value: Any) -> Any:
        if (recipe := script_objects._recipe_for(value)) is not None:
            return script_objects._remade, recipe
        plain = cloudpickle.CloudPickler.reducer_override(self, value)
        if not isinstance(value, type) or plain is NotImplemented or len(plain) < 6:
            return plain
        # A class keeps its identity, so that its exceptions come back as they should. It is filled
        # by cloudpickle's own function, which writes over what the actor had.
        return (*super().reducer_override(value)[:5], plain[5])

    def _stand_in_for(self, value: Any) -> _StandIn | None:
        driver, envs, kind = self._driver, self._driver.envs, type(value)
        if value is envs or value is envs.action_space or value is driver:
            name = "envs" if value is envs else "driver" if value is driver else "action_space"
            seed = int(envs.action_space.np_random.integers(_SEEDS))
            return _StandIn(name, seed, {"steps": driver.steps, "episodes": driver.episodes})
        if kind is np.random.Generator:
            return _StandIn("Generator", int(value.integers(_SEEDS)))
        if kind is np.random.RandomState:
            return _StandIn("RandomState", int(value.randint(_SEEDS)))
        if kind is random.Random:
            return _StandIn("Random", value.randrange(_SEEDS))
        if kind is getattr(sys.modules.get("torch"), "Generator", None):
            return _StandIn("torch", _drawn_by_torch(value), str(value.device))
        return None


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, stand_ins: list[Any]) -> None:
        super().__init__(file)
        self._stand_ins = stand_ins

    def persistent_load(self, place: int) -> Any:
        return self._stand_ins[place]


def _drawn_by_torch(generator: Any) -> int:
    device = "cpu" if generator is None else generator.device
    return int(sys.modules["torch"].randint(1, _SEEDS, (), generator=generator, device=device))


def _made(kind: str, seed: int, detail: Any, pool: PoolVectorEnv) -> Any:
    generators: dict[str, Callable[[int], Any]] = {
        "Generator": np.random.default_rng,
        "RandomState": np.random.RandomState,
        "Random": random.Random,
    }
    if kind in generators:
        return generators[kind](seed)
    if kind == "torch":
        import torch

        return torch.Generator(detail).manual_seed(seed)
    pool.action_space.seed(seed)
    driver = types.SimpleNamespace(envs=pool, **detail)
    return {"envs": pool, "action_space": pool.action_space, "driver": driver}[kind]
