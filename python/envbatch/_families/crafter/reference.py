"""The installed package's game as a Gymnasium env. Stored specs and pickles name this module."""

import secrets
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from envbatch._support.extras import require_extra
from envbatch._support.inputs import true_or_false, whole_number
from envbatch._vector.errors import ResetNeeded

ENTRY_POINT = f"{__name__}:CrafterEnv"
ARGUMENTS = ("area", "view", "size", "reward", "length", "seed")
Picture = NDArray[np.uint8]

# The package draws an item's amount at 0.6 of a cell's size, which must come to a pixel.
_LEAST_PIXELS_A_CELL = 2
# What scripts that were written for the package's own env reach for.
OF_THE_GAME = ("_world", "_player", "_step", "_episode", "_unlocked", "_sem_view")


class CrafterEnv(gymnasium.Env[Picture, Any]):
    """Takes the arguments of `crafter.Env`, which is its `game`.

    `reset(seed=n)` starts the first episode of `crafter.Env(seed=n)`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(
        self,
        area: Any = (64, 64),
        view: Any = (9, 9),
        size: Any = (64, 64),
        reward: bool = True,
        length: int | None = 10_000,
        seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        require_extra("crafter", "crafter")
        from envbatch._families.crafter.game import OrderedGame

        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"Crafter's render_mode is None or 'rgb_array', not {render_mode!r}.")
        view, size = _pair("view", view), _pair("size", size)
        self.game: Any = OrderedGame(
            area=_pair("area", area),
            view=view,
            size=size,
            reward=true_or_false("reward", reward),
            length=length if length is None else whole_number("length", length, 0),
            # The package would use NumPy's global generator, which forked workers share.
            seed=secrets.randbits(31) if seed is None else whole_number("seed", seed, 0),
        )
        if self.game._local_view._grid[1] < 1:
            raise ValueError(f"With view={view}, the inventory leaves no room for the world.")
        if min(np.floor_divide(size, view)) < _LEAST_PIXELS_A_CELL:
            raise ValueError(
                f"size={size} is too small for view={view}: a cell needs "
                f"{_LEAST_PIXELS_A_CELL} pixels each way."
            )
        self.action_names = list(self.game.action_names)
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))
        self.observation_space = gymnasium.spaces.Box(0, 255, (size[1], size[0], 3), np.uint8)
        self.render_mode = render_mode
        self._picture: Picture | None = None

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Picture, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.game._seed, self.game._episode = seed, 0
        return self._shown(self.game.reset()), first_info(self.game)

    def step(self, action: int) -> tuple[Picture, float, bool, bool, dict[str, Any]]:
        self._require_started("step")
        game = self.game
        picture, reward, _, info = game.step(action)
        is_over = bool(game._length) and game._step >= game._length
        # The package gives its own array, in which an edit would move the player.
        info["player_pos"] = info["player_pos"].astype(np.int64)
        return self._shown(picture), reward, not info["discount"], is_over, info

    def render(self) -> Any:
        """The last observation. Drawing it again at night would use the world's generator."""
        if self.render_mode is None:
            return None
        self._require_started("render")
        return np.array(self._picture)

    def __getattr__(self, name: str) -> Any:
        if name not in OF_THE_GAME:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.game, name)

    def _require_started(self, method: str) -> None:
        if self._picture is None:
            raise ResetNeeded(f"Call reset() before {method}().")

    def _shown(self, picture: Picture) -> Picture:
        self._picture = picture
        return picture.copy()


def first_info(game: Any) -> dict[str, Any]:
    """The package gives none with a reset. This has the keys of a step's."""
    player = game._player
    return {
        "inventory": dict(player.inventory),
        "achievements": dict(player.achievements),
        "discount": float(player.health > 0),
        "semantic": game._sem_view(),
        "player_pos": player.pos.astype(np.int64),
        "reward": 0.0,
    }


def _pair(name: str, value: Any) -> tuple[int, int]:
    """One number stands for both."""
    if np.shape(value) not in ((), (2,)):
        raise ValueError(f"{name} is a width and a height, or one number for both, not {value!r}.")
    width, height = value if np.shape(value) else (value, value)
    return whole_number(name, width, 1), whole_number(name, height, 1)
