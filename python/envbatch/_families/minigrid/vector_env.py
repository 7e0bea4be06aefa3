"""The vector env over the C++ engine's grids."""

from typing import Any

import numpy as np

from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.reference_envs import make_reference_envs
from envbatch._backends.native.rows import NotNative
from envbatch._families.minigrid import worker_snapshots
from envbatch._families.minigrid.attributes import GridAttributes
from envbatch._families.minigrid.handing_over import HandingOver
from envbatch._families.minigrid.levels import ROW
from envbatch._families.minigrid.missions import Missions
from envbatch._families.minigrid.results import GridLayout
from envbatch._families.minigrid.trial import passed_trial, setup_of
from envbatch._vector.seeds import UNKNOWN_SEED
from envbatch._vector.selection import EnvIds

_OF_GYMNASIUM = ("max_episode_steps", "disable_env_checker")
# Most of it is the env's copy of the mission space, which the batched space has.
_BYTES_AN_ENV = 4000
# An image is in the bounds of that space, and in two steps' results and final results.
_BYTES_A_SQUARE, _COPIES_OF_AN_IMAGE = 5, 8


class GridVectorEnv(HandingOver):
    """MiniGrid's levels in C++ on a thread pool."""

    def _blueprint(self) -> Blueprint:
        spec = self._env_spec
        [reference] = make_reference_envs(spec, ROW, [{}])
        assert reference.spec is not None
        # A later MiniGrid may add an argument that changes the dynamics.
        if unknown := spec.kwargs.keys() - {*ROW.arguments, *_OF_GYMNASIUM}:
            raise NotNative(f"The native {spec.id} does not support the argument {min(unknown)!r}.")
        env: Any = reference.unwrapped
        try:
            found = passed_trial(type(env), vars(env))
        except ValueError as error:
            raise NotNative(f"Native code cannot run {spec.id}: {error}.") from None
        self._missions = missions = Missions(found.missions, self.num_envs)
        setup = setup_of(found.level, found.view)
        return Blueprint(
            name=spec.id,
            row=ROW,
            bytes_an_env=_BYTES_AN_ENV
            + _BYTES_A_SQUARE * env.width * env.height
            + _COPIES_OF_AN_IMAGE * 3 * found.view**2,
            time_limit=reference.spec.max_episode_steps,
            metadata=reference.metadata,
            render_mode=reference.render_mode,
            reference_envs=[reference],
            **setup,
            spaces=lambda _: (reference.observation_space, reference.action_space),
            attributes=lambda pool, seeds: GridAttributes(pool, reference, seeds, found, missions),
            layout=lambda pool, space, size: GridLayout(missions, found.direction_type, size),
            snapshot_kind=f"minigrid/{found.level.name}",
            snapshot_tables=setup["tables"],
            other_tables="another agent_view_size",
        )

    def _build(self, plan: Blueprint) -> None:
        super()._build(plan)
        # Programs from when these ran on workers may read it.
        self.num_workers = min(self._num_threads, self.num_envs)

    def _restore_natively(
        self, snapshots: list[bytes], env_ids: EnvIds, allow_pickle: bool
    ) -> None:
        envs = range(self.num_envs) if env_ids is None else env_ids.tolist()
        if snapshots and worker_snapshots.is_one(snapshots[0]):
            return self._restore_pickles(snapshots, list(envs), allow_pickle)
        fields = self._snapshots.load(snapshots)
        # A mission that a program has set has its number only in the batch that it was set in.
        for row, (number, own) in enumerate(
            zip(fields["mission"], fields["own_mission"], strict=True)
        ):
            text = self._missions.text_in(number, own)
            fields["mission"][row] = self._missions.fields_for(text)["mission"]
        self._pool.write(fields, env_ids)
        for env in envs:
            self._seeds.note(env, UNKNOWN_SEED)
            self._attributes.kept_notes.pop(env, None)

    def _restore_pickles(self, snapshots: list[bytes], envs: list[int], allow_pickle: bool) -> None:
        attributes, [reference] = self._attributes, self._reference_envs
        opened = worker_snapshots.open_all(snapshots, allow_pickle, reference, attributes)
        rows = zip(attributes.fields_of(envs), opened, strict=True)
        attributes.write_or_give_up(
            [old | new.fields for old, new in rows], np.array(envs, np.uint32)
        )
        for env, each in zip(envs, opened, strict=True):
            self._seeds.note(env, each.seed)
            attributes.kept_notes[env] = each.notes
            for name, value in each.extras.items():
                usual = getattr(reference.unwrapped, name, None)
                attributes.extras.setdefault(name, [usual] * self.num_envs)[env] = value
