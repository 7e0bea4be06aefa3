"""The vector env over the C++ engine's Atari games."""

import copy
import json
import math
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete
from gymnasium.vector.utils import batch_space

from envbatch._backends.native.rows import Family
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.atari.arguments import as_numbers
from envbatch._families.atari.attributes import AtariAttributes
from envbatch._families.atari.games import FAMILY
from envbatch._families.atari.presets import Arguments
from envbatch._families.atari.results import AleLayout, AtariLayout, ale_seeds, seeds_info
from envbatch._support import hardware
from envbatch._support.extras import import_ale
from envbatch._vector.actions import ActionFormat
from envbatch._vector.buffers import BufferFormat, Buffers
from envbatch._vector.contract import Seed
from envbatch._vector.results import Info, StepResult
from envbatch._vector.scores import Scoring
from envbatch._vector.seeds import seeds_of
from envbatch._vector.selection import reset_mask
from envbatch._vector.settings import Settings
from envbatch._vector.snapshots import SnapshotFormat
from envbatch._vector.space_tree import SpaceTree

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
    """Atari games in C++ on a thread pool, with their preprocessing. `make_vec` makes it."""

    _results: AtariLayout

    def __init__(self, spec: EnvSpec, games: list[Arguments], settings: Settings) -> None:
        self._start(spec, FAMILY, settings, games)

    def _build(
        self, spec: EnvSpec, family: Family, settings: Settings, maps: list[dict[str, Any]]
    ) -> None:
        self._stock_envs = []
        game, size = maps[0], settings.num_envs
        self._atari_game, self._preset = game, game["preset"]
        self._scoring = Scoring(
            hides_score=game["reward_clipping"] or game["episodic_life"] or game["life_loss_info"],
            ends_without_reset=game["life_loss_info"] and not game["episodic_life"],
        )
        _require_memory(game, size)
        tables, blobs = _engine_data(maps)
        pool = self._open_pool(tables, game["max_episode_steps"], blobs=blobs)

        [(_, dtype, shape)] = pool.observations
        self.single_observation_space = Box(
            *_PIXEL_RANGES[game["normalization"]], shape, dtype.type
        )
        self.single_action_space = (
            Box(np.array([0, -np.pi, 0], np.float32), np.array([1, np.pi, 1], np.float32))
            if game["continuous"]
            else Discrete(int((pool.view("actions", np.array([0])) >= 0).sum()))
        )
        self.observation_space = _batched(self.single_observation_space, size)
        self.action_space = batch_space(self.single_action_space, size)
        self.render_mode = game["render_mode"]
        is_ale = self._preset == "ale"
        # ale-py's vector env cannot render, and so says nothing of it.
        metadata = {} if is_ale and not self.render_mode else import_ale().AtariEnv.metadata
        self.metadata = {**metadata, "autoreset_mode": settings.autoreset_mode}

        shared = {
            "observation_space": self.single_observation_space,
            "action_space": self.single_action_space,
            "metadata": self.metadata,
        }
        self._attributes = AtariAttributes(pool, [each | shared for each in maps], self._seeds)
        name = spec.id if len(maps) == 1 else "this batch of games"
        self._actions = ActionFormat(name, self.single_action_space, size)
        self._results = (AleLayout if is_ale else AtariLayout)(
            [key for key, *_ in pool.infos], size, shows_scores=game["score_info"]
        )
        self._buffers = BufferFormat(
            SpaceTree(self.single_observation_space), size, np.int32 if is_ale else np.float64
        )
        self._snapshots = SnapshotFormat(
            family.kind,
            _preprocessing(game),
            pool.fields(),
            other_tables="another preset or other preprocessing arguments",
        )

    def reset(
        self, *, seed: Seed = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Start new games in all envs, or those in `options["reset_mask"]`, whatever their lives.

        An integer seed gives env `i` the seed `seed + i`. Discards work in flight.
        """
        mask = reset_mask(options, self.num_envs)
        if self._preset == "ale":
            seed = ale_seeds(seed, self.num_envs, mask)
        observations, info = super().reset(seed=seed, options=options)
        if self._preset in ("raw", "gymnasium"):
            info.update(seeds_info(seeds_of(seed, self.num_envs, mask)))
        return observations, info

    def async_reset(self, *, seed: Seed = None, options: Mapping[str, Any] | None = None) -> None:
        if self._preset == "ale":
            seed = ale_seeds(seed, self.num_envs, None)
        super().async_reset(seed=seed, options=options)

    def step(self, actions: Any, out: Buffers | None = None) -> StepResult:
        result = super().step(actions, out)
        self._results.post_scores(...)
        return result

    def recv(self) -> StepResult:
        result = super().recv()
        self._results.post_scores(result[-1]["env_id"])
        if self._preset == "ale":
            del result[-1]["_env_id"]
        return result

    def _scores(self, env_ids: Any) -> tuple[Any, Any]:
        return self._results.scoreboard.read(env_ids)


def _batched(single: Box, num_envs: int) -> Box:
    """Equals `batch_space`, whose four arrays of bounds would take as much memory as the games."""
    space = copy.copy(single)
    space._shape = (num_envs, *single.shape)
    space._np_random = copy.deepcopy(single.np_random)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, name, np.broadcast_to(getattr(single, name), space.shape))
    return space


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


def _require_memory(game: Arguments, num_envs: int) -> None:
    colours = 1 if game["grayscale"] else 3
    frame = (game["img_height"] or 250, game["img_width"] or 160, colours)
    values = (game["stack_num"] or 1) * (128 if game["obs_type"] == "ram" else math.prod(frame))
    observation_bytes = values * (4 if game["normalization"] else 1)
    bytes_each = _BYTES_PER_CONSOLE + _COPIES_OF_AN_OBSERVATION * observation_bytes
    hardware.require_memory(game["id"], num_envs, bytes_each)
