"""The vector env over the C++ engine's Atari games."""

import dataclasses
import json
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.blueprint import Blueprint
from envbatch._backends.native.lean_spaces import batched_box
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.atari.arguments import as_numbers
from envbatch._families.atari.attributes import AtariAttributes
from envbatch._families.atari.games import ROW
from envbatch._families.atari.library import import_ale
from envbatch._families.atari.presets import Arguments
from envbatch._families.atari.results import AleLayout, AtariLayout, ale_seeds, seeds_info
from envbatch._vector.buffers import Buffers
from envbatch._vector.results import Info, StepResult
from envbatch._vector.scores import Scoring
from envbatch._vector.seeds import SeedRecord, Seeds
from envbatch._vector.traits import Traits

_PIXEL_RANGES = {None: (0, 255), "unit": (0, 1), "signed": (-1, 1)}
# Upper estimates: a console with the screens that it keeps, and the copies of an observation in the
# stack, two steps' results and their final results.
_BYTES_PER_CONSOLE = 300_000
_COPIES_OF_AN_OBSERVATION = 5
# A snapshot fits an env that has the same values of these, and the same game, mode and difficulty.
_IN_SNAPSHOTS = (
    "library",
    "obs_type",
    "maxpool",
    "img_height",
    "img_width",
    "interpolation",
    "stack_num",
    "stack_padding",
    "layout",
    "normalization",
    "noop_max",
    "use_fire_reset",
    "episodic_life",
    "life_loss_info",
    "reward_clipping",
)


class AtariVectorEnv(NativeVectorEnv):
    """Atari games in C++ on a thread pool, with their preprocessing.

    `make_vec` makes it. `reset` starts new games, whatever lives the old ones had left.
    """

    _results: AtariLayout
    # Those of an `async_reset` whose results have not all been received.
    _unreported_seeds: list[int | None] | None = None

    def _blueprint(self) -> Blueprint:
        games = self._variants
        game = games[0]
        is_ale = game["preset"] == "ale"
        self._reports_seeds = game["preset"] in ("raw", "gymnasium")
        tables, blobs = _engine_data(games)

        def attributes(pool: _core.Pool, seeds: SeedRecord) -> AtariAttributes:
            shared = {
                "observation_space": self.single_observation_space,
                "action_space": self.single_action_space,
                "metadata": self.metadata,
            }
            return AtariAttributes(pool, [each | shared for each in games], seeds)

        return Blueprint(
            name=self._env_spec.id if len(games) == 1 else "this batch of games",
            row=ROW,
            bytes_an_env=_bytes_a_game(game),
            time_limit=game["max_episode_steps"],
            # ale-py's vector env cannot render, and so says nothing of it.
            metadata={} if is_ale and not game["render_mode"] else import_ale().AtariEnv.metadata,
            render_mode=game["render_mode"],
            traits=_traits(game),
            tables=tables,
            blobs=blobs,
            spaces=lambda pool: _spaces(game, pool),
            attributes=attributes,
            layout=lambda pool, _, size: (AleLayout if is_ale else AtariLayout)(
                [key for key, *_ in pool.infos], size, shows_scores=game["score_info"]
            ),
            batch_observation_space=batched_box,
            snapshot_kind=ROW.kind,
            snapshot_tables=_preprocessing(game),
            other_tables="another preset or other preprocessing arguments",
        )

    def _reset(
        self, seeds: Seeds | None, options: Info | None, mask: NDArray[np.bool_] | None
    ) -> tuple[Any, Info]:
        observations, info = super()._reset(seeds, options, mask)
        self._unreported_seeds = None
        if self._reports_seeds:
            info.update(seeds_info(seeds))
        return observations, info

    def _async_reset(self, seeds: Seeds | None, options: Info | None) -> None:
        super()._async_reset(seeds, options)
        self._unreported_seeds = list(seeds) if seeds and self._reports_seeds else None

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        result = super().step(actions, out)
        self._results.post_scores(...)
        return result

    def _recv(self) -> tuple[NDArray[np.int32], StepResult]:
        env_ids, result = super()._recv()
        self._results.post_scores(env_ids)
        if (seeds := self._unreported_seeds) is not None:
            result[4].update(seeds_info([seeds[env] for env in env_ids]))
            for env in env_ids:
                seeds[env] = None
            if seeds.count(None) == len(seeds):
                self._unreported_seeds = None
        return env_ids, result

    def _scores(self, env_ids: Any) -> tuple[Any, Any]:
        return self._results.scoreboard.read(env_ids)


def _traits(game: Arguments) -> Traits:
    frames = game["stack_num"] or 1
    traits = Traits(
        frame_stack=(frames, -1 if game["layout"] == "channels_last" else 0)
        if frames > 1
        else None,
        scoring=Scoring(
            hides_score=game["reward_clipping"] or game["episodic_life"] or game["life_loss_info"],
            ends_without_reset=game["life_loss_info"] and not game["episodic_life"],
        ),
    )
    if game["preset"] != "ale":
        return traits
    return dataclasses.replace(
        traits, reward_type=np.int32, has_dense_infos=True, seeds_of=ale_seeds
    )


def _spaces(game: Arguments, pool: _core.Pool) -> tuple[Box, Space[Any]]:
    [(_, dtype, shape)] = pool.observations
    observation = Box(*_PIXEL_RANGES[game["normalization"]], shape, dtype.type)
    if game["continuous"]:
        low, high = np.array([[0, -np.pi, 0], [1, np.pi, 1]], np.float32)
        return observation, Box(low, high)
    return observation, Discrete(int((pool.view("actions", np.array([0])) >= 0).sum()))


def _engine_data(games: Sequence[Arguments]) -> tuple[dict[str, Any], dict[str, bytes]]:
    rows = []
    blobs: dict[str, bytes] = {}
    for index, game in enumerate(games):
        rom = Path(import_ale().roms.get_rom_path(game["game"])).read_bytes()
        variant = json.dumps([game["game"], game["mode"], game["difficulty"] or 0]).encode()
        rows.append({**as_numbers(game), "score_info": 1, "identity": zlib.crc32(variant + rom)})
        blobs |= {f"game{index}": game["game"].encode(), f"rom{index}": rom}
    return {name: np.array([row[name] for row in rows], np.float64) for name in rows[0]}, blobs


def _preprocessing(game: Arguments) -> dict[str, Any]:
    """What gives a snapshot's fields their meaning."""
    numbers = as_numbers(game)
    return {name: np.array(numbers[name], np.float64) for name in _IN_SNAPSHOTS}


def _bytes_a_game(game: Arguments) -> int:
    colours = 1 if game["grayscale"] else 3
    frame = (game["img_height"] or 250, game["img_width"] or 160, colours)
    values = (game["stack_num"] or 1) * (128 if game["obs_type"] == "ram" else math.prod(frame))
    observation_bytes = values * (4 if game["normalization"] else 1)
    return int(_BYTES_PER_CONSOLE + _COPIES_OF_AN_OBSERVATION * observation_bytes)
