"""ale-py's Atari games."""

import contextlib
import importlib.util
import re
from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from envbatch import _core
from envbatch._backends.native.rows import NotNative
from envbatch._families.atari import envpool, games, learning, reference
from envbatch._families.atari.library import import_ale
from envbatch._families.atari.link import AtariLink
from envbatch._families.atari.vector_env import AtariVectorEnv
from envbatch._families.family import BuiltInFamily, Comparison, Order


class _Atari(BuiltInFamily):
    name = extra = "atari"
    sample_ids = ("ALE/Breakout-v5", "PongNoFrameskip-v4")
    has_presets = mixes_ids = follows_vector_entry_point = True
    bench_sizes = (16,)
    bench_peers = reference.PEERS
    envpool_tasks = envpool.TASKS
    learner_defaults = learning.DEFAULTS
    true_score_arguments = dict.fromkeys(
        ("reward_clipping", "episodic_life", "life_loss_info"), False
    )
    frame_limit_argument = "max_num_frames_per_episode"

    def serves(self, spec: EnvSpec) -> bool:
        return games.is_game(spec)

    def ids(self) -> list[str]:
        import_ale()
        return super().ids()

    def register_for(self, module: str, name: str) -> None:
        if module.partition(".")[0] == "ale_py" or _may_be_unregistered_game(name):
            import_ale()

    def second_names(self) -> dict[str, str]:
        names = (f"{game.title().replace('_', '')}-v5" for game in _core.atari_games())
        return {name: f"ALE/{name}" for name in names}

    def listing(self) -> tuple[str, Mapping[str, str]]:
        if importlib.util.find_spec("ale_py") is None:
            return 'Atari games need the `atari` extra: pip install "envbatch[atari]".', {}
        heading = "Atari games, with the -v0, -v4 and NoFrameskip ids that ale-py has for them:"
        return heading, {env_id: "" for env_id in self.ids() if env_id.startswith("ALE/")}

    def make(self, order: Order) -> AtariVectorEnv:
        return AtariVectorEnv(order.spec, order.settings, games.plan_games(order))

    def env_links(self) -> Mapping[str, type[AtariLink]]:
        return {games.ROW.entry_point: AtariLink}

    def is_plain(self, preset: str | None) -> bool:
        return preset is None or str(preset).lower() == "raw"

    def native_spec(self, spec: EnvSpec, found: EnvSpec, order: Order) -> EnvSpec:
        return games.vector_spec(
            spec, games.plan_game(found, order.preset, order.vectorization, order.env_kwargs)
        )

    def comparisons(self, spec: EnvSpec, mode: AutoresetMode) -> list[Comparison]:
        has_vector_env = spec.vector_entry_point and mode is not AutoresetMode.DISABLED
        plain = reference.beside_plain_envs(mode)
        return [plain, reference.beside_vector_env(mode)] if has_vector_env else [plain]

    def quiet_reference(self) -> contextlib.AbstractContextManager[Any]:
        ale = import_ale()
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        return contextlib.nullcontext()

    def preprocesses(self, spec: EnvSpec) -> bool:
        return spec.vector_entry_point is not None

    def preset_in(self, spec: EnvSpec) -> str:
        is_vector_env = spec.kwargs.get("vectorization_mode") == "vector_entry_point"
        return str(spec.kwargs.get("preset") or ("ale" if is_vector_env else "raw"))

    def usual_arguments(self, registered: EnvSpec, preset: str | None) -> dict[str, Any]:
        try:
            planned = games.plan_game(registered, preset, None, {}) if preset else {}
        except NotNative:
            planned = {}
        return registered.kwargs | planned

    def in_gymnasium(
        self, spec: EnvSpec, preset: str | None, arguments: dict[str, Any]
    ) -> dict[str, Any] | None:
        scores = self.true_score_arguments
        rest = {name: value for name, value in arguments.items() if name not in scores}
        if rest.keys() - {self.frame_limit_argument} or any(map(arguments.get, scores)):
            return None
        if preset in ("ale", None) and spec.vector_entry_point:
            return {"reward_clipping": arguments.get("reward_clipping", True), **rest}
        return {"vectorization_mode": "sync", **rest} if preset in ("raw", None) else None


def _may_be_unregistered_game(name: str) -> bool:
    if name in gymnasium.registry:
        return False
    game = re.sub(r"(noframeskip)?(-v\d+)?$", "", name.lower())
    return game.startswith("ale/") or game in (rom.replace("_", "") for rom in _core.atari_games())


FAMILY = _Atari()
