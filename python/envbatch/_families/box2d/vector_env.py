"""The vector env over the C++ engine's Box2D tasks."""

import dataclasses
import logging
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from envbatch._backends.local.vector_env import LocalVectorEnv
from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.lean_spaces import batched_box
from envbatch._backends.native.nested_layout import layout_for
from envbatch._backends.native.reference_envs import ReferenceEnv, make_reference_envs
from envbatch._backends.native.rows import NotNative
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.box2d.attributes import Box2DAttributes
from envbatch._families.box2d.results import OccasionalInfo
from envbatch._families.box2d.tasks import TASKS
from envbatch._families.box2d.trial import require_known
from envbatch._single.lifting import lift
from envbatch._single.link import Options
from envbatch._support.specs import entry_point_of
from envbatch._vector.buffers import Buffers
from envbatch._vector.contract import Seed
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import for_each_env

_log = logging.getLogger("envbatch")


class Box2DVectorEnv(NativeVectorEnv):
    """LunarLander, BipedalWalker or CarRacing in C++ on a thread pool, on the installed Box2D.

    `make_vec` makes it, and its arguments are described there.

    Example:
        >>> import envbatch
        >>> envs = envbatch.make_vec("LunarLander-v3", 2, enable_wind=True)
        >>> envs.set_attr("wind_power", [5.0, 20.0])
        >>> envs.reset(seed=0)[0].shape
        (2, 8)
    """

    _attributes: Box2DAttributes

    def _blueprint(self) -> Blueprint:
        spec = self._env_spec
        self._task = task = TASKS[entry_point_of(spec)]
        require_known(task)
        if spec.kwargs.get("render_mode") == "human":
            raise NotNative(f"The native {spec.id} does not draw in a window.")
        [wrapped] = make_reference_envs(spec, task.row, [{}])
        assert wrapped.spec is not None
        reference, key = wrapped.unwrapped, task.info_key
        tables = task.tables(vars(reference))

        def make_twin() -> ReferenceEnv:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the reference has spoken about the arguments
                return make_reference_envs(spec, task.row, [{}])[0]

        return Blueprint(
            name=spec.id,
            row=task.row,
            bytes_an_env=task.bytes_an_env,
            time_limit=wrapped.spec.max_episode_steps,
            metadata=reference.metadata,
            render_mode=reference.render_mode,
            reference_envs=[wrapped],
            tables=tables,
            blobs={"id": spec.id.encode()},
            spaces=lambda _: (reference.observation_space, reference.action_space),
            attributes=lambda pool, seeds: Box2DAttributes(pool, task, wrapped, make_twin, seeds),
            layout=(lambda _, __, size: OccasionalInfo(key, size)) if key else layout_for,
            batch_observation_space=batched_box if key else gymnasium.vector.utils.batch_space,
            snapshot_kind=task.row.kind,
            snapshot_tables={"continuous": tables["continuous"]},
            other_tables="another kind of action",
        )

    @property
    def num_workers(self) -> int:
        """Programs from when these envs ran on workers may read it."""
        return min(self.num_threads, self.num_envs)

    def reset(
        self, *, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        result = super().reset(seed=seed, options=options)
        self._print()
        return result

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        result = super().step(actions, out)
        self._print()
        return result

    def recv(self) -> StepResult:
        result = super().recv()
        self._print()
        return result

    def set_attr(self, name: str, values: Any) -> None:
        if self._attributes.can_set(name, values if isinstance(values, list | tuple) else [values]):
            return super().set_attr(name, values)
        for_each_env(values, self.num_envs)
        self._become_single_envs()
        _log.warning(
            "%s cannot be set in one native batch, so %s goes on as single envs.",
            name,
            self._env_spec.id,
        )
        return self.set_attr(name, values)

    def close_extras(self, **kwargs: Any) -> None:
        super().close_extras(**kwargs)
        self._attributes.close()

    def _start_options(self, options: Info | None) -> list[float]:
        return [bool((options or {}).get(name, True)) for name in self._pool.reset_options]

    def _print(self) -> None:
        """What CarRacing says about its tracks, if it is verbose."""
        if self._task.info_key:
            for *_, lines in sorted(self._pool.take_warnings(), key=lambda each: each[0]):
                print(lines.decode(), end="")

    def _become_single_envs(self) -> None:
        """Each env carries on as a Gymnasium env, lifted, in which any attribute has its effect."""
        phases, public = self._phase_names(), self._attributes_to_pickle()
        observations = self._pool.read(["observation"], None)["observation"]
        observations = observations.reshape(-1, *(self.single_observation_space.shape or ()))
        envs = [lift(twin, Options()) for twin in self._attributes.hand_over_twins()]
        workers, settings = self.num_workers, dataclasses.replace(self._settings, exact=True)
        self.close_extras()
        batch: Any = self
        batch.__class__ = LocalVectorEnv
        batch._adopt(envs, settings, "same", casts_actions=True)
        del batch._traits
        for index, phase in enumerate(phases):
            batch._put(index, envs[index], phase, np.array(observations[index]))
        vars(batch).update(public, num_workers=workers)
