"""The vector env over the C++ engine's tasks of DeepMind Control."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native import legacy_random
from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.reference_envs import ReferenceEnv, make_reference_envs
from envbatch._backends.native.rows import NotNative
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.dm_control import suite
from envbatch._families.dm_control.attributes import StandIn, SuiteAttributes
from envbatch._families.dm_control.description import describe, fast_description
from envbatch._families.dm_control.link import innards_of
from envbatch._families.dm_control.loans import Workspace, loans_of
from envbatch._families.dm_control.painters import Painters
from envbatch._families.dm_control.results import SuiteLayout
from envbatch._families.dm_control.trial import passed_trial
from envbatch._support.physics import precision_in, without_physics
from envbatch._vector.results import StepResult
from envbatch._vector.traits import Traits

_TASK_ARGUMENTS = ("time_limit", "random", "fully_observable", "environment_kwargs")
_ENVIRONMENT_ARGUMENTS = ("n_sub_steps", "control_timestep", "flat_observation", "legacy_step")
# For its generator. And an observation is in the engine, in the bounds of the batched space, and
# in two steps' results and final results.
_BYTES_AN_ENV, _COPIES_OF_AN_OBSERVATION = 3000, 8


class SuiteVectorEnv(NativeVectorEnv):
    """Tasks of DeepMind Control in C++ on a thread pool, on the installed MuJoCo or our engine."""

    _painters: Painters | None = None

    def _blueprint(self) -> Blueprint:
        spec, precision = self._env_spec, precision_in(self._env_spec.kwargs)
        wrapped = _make_reference(dataclasses.replace(spec, kwargs=without_physics(spec.kwargs)))
        assert wrapped.spec is not None
        self._inner, wanted = env, _ = innards_of(wrapped.unwrapped)
        self._is_seeded = _task_arguments(spec).get("random") is not None
        # So that its model has the changes of a first reset.
        env._physics = passed_trial(env, spec.id).physics
        model, description = env.physics.model.ptr, describe(env, wanted, spec.id, True)
        tables = description.tables
        if precision:
            tables = tables | fast_description(env, precision, spec.id)
        # A caller that sends steps some envs itself, beside all the threads.
        threads = min(self._num_threads, self.num_envs)
        workspaces = [Workspace.like(model) for _ in range(min(threads + 1, self.num_envs))]
        self._layout = description.layout

        def layout(pool: _core.Pool, space: Any, size: int) -> SuiteLayout:
            if wanted.has_pixels:
                self._painters = Painters(env.physics, description.layout, wanted, threads)
            draw = self._painters.draw if self._painters else None
            return SuiteLayout([name for name, *_ in pool.observations], wanted, draw, size)

        observation_bytes = 8 * tables["observation_size"] + wanted.has_pixels * (
            3 * wanted.width * wanted.height
        )
        state_bytes = 8 * (tables["state"].sum() + tables["layout"].sum())
        return Blueprint(
            name=spec.id,
            row=suite.ROW,
            bytes_an_env=int(
                _BYTES_AN_ENV + state_bytes + _COPIES_OF_AN_OBSERVATION * observation_bytes
            ),
            time_limit=wrapped.spec.max_episode_steps,
            metadata=wrapped.metadata,
            render_mode=wrapped.render_mode,
            traits=Traits(seeds_of=legacy_random.seeds_of),
            reference_envs=[wrapped],
            tables=tables,
            blobs=description.blobs,
            loans=loans_of(workspaces),
            lender=workspaces,
            spaces=lambda _: (wrapped.observation_space, wrapped.action_space),
            attributes=lambda pool, record: SuiteAttributes(
                pool, wrapped, StandIn(env, description.layout), record
            ),
            layout=layout,
            snapshot_kind=description.blobs["task"].decode(),
            snapshot_tables={
                name: getattr(model, name).astype(np.float64)
                for name in ("body_parentid", "jnt_bodyid", "jnt_type")
            },
            other_tables="another model",
        )

    def _build(self, plan: Blueprint) -> None:
        super()._build(plan)
        if self._is_seeded:
            self._attributes.set("np_random", self._inner.task.random)
        # Programs from when these ran on workers may read it.
        self.num_workers = min(self._num_threads, self.num_envs)

    def _step_in_place(self, actions: Any, arrays: list[NDArray[Any]]) -> StepResult:
        if self._painters is None:
            return super()._step_in_place(actions, arrays)
        return self._results.of_step(self._pool.step(self._actions.pack(actions), ()))

    def _needs_only_the_engine(self) -> bool:
        return self._painters is None

    def close_extras(self, **kwargs: Any) -> None:
        super().close_extras(**kwargs)
        if self._painters is not None:
            self._painters.close()


def _task_arguments(spec: EnvSpec) -> dict[str, Any]:
    return dict(spec.kwargs.get("task_kwargs") or {})


def _make_reference(spec: EnvSpec) -> ReferenceEnv:
    if spec.kwargs.get("render_mode") == "human":
        raise NotNative(f"The native {spec.id} does not support render_mode='human'.")
    [wrapped] = make_reference_envs(spec, suite.ROW, [{}])
    of_task = _task_arguments(spec)
    of_env = spec.kwargs.get("environment_kwargs") or of_task.get("environment_kwargs") or {}
    # A later dm_control may add an argument that changes the dynamics.
    if unknown := (of_task.keys() - _TASK_ARGUMENTS) | (of_env.keys() - _ENVIRONMENT_ARGUMENTS):
        raise NotNative(f"The native {spec.id} does not support the argument {min(unknown)!r}.")
    if isinstance(of_task.get("random"), np.random.RandomState | np.random.BitGenerator):
        raise NotNative(f"The native {spec.id} takes a seed as `random`, and not a generator.")
    return wrapped
