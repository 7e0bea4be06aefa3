"""One actor's part of a rollout: a driver of its own plays there, and sends back a record."""

import functools
import io
import pickle
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch._backends.cluster.visits import Invitation, Moves, Piece
from envbatch._backends.remote.failure import Failure
from envbatch._driver.film import Film
from envbatch._driver.leaves import LeafFormat, Leaves
from envbatch._driver.policy import Extras, Policy
from envbatch._driver.step import Step
from envbatch._support import pickling
from envbatch._vector.contract import PoolVectorEnv
from envbatch._vector.results import Info

if TYPE_CHECKING:
    from envbatch._driver.parcel import Parcel

Flags = NDArray[np.bool_]
_PIECE_BYTES = 2**26


class Place(NamedTuple):
    """Where some envs are in their episodes, which is all that a driver needs to go on."""

    observations: Leaves
    is_first: Flags
    is_due: Flags
    carry: Any


class Player(Protocol):
    _observations: Leaves | None
    _observed: LeafFormat
    _acted: LeafFormat
    _mode: AutoresetMode

    def _play_together(self, policy: Policy) -> tuple[Step, Flags]: ...

    def _place(self, envs: range) -> Place: ...


MakePlayer = Callable[[PoolVectorEnv, Moves, Place], Player]


class Moment(NamedTuple):
    """A step without its observations."""

    actions: Leaves
    reward: NDArray[np.float64]
    # The rows are is_first, is_last, is_terminal and whether it is an autoreset step.
    flags: Flags
    extras: Extras
    info: Info
    # The last observations of the episodes that ended, if others have taken their place.
    finals: Leaves | None


class Tour:
    """Keeps the record in the calling process."""

    def __init__(
        self,
        envs: range,
        length: int,
        parcel: "Parcel",
        make_player: MakePlayer,
        place: Place,
        observed: LeafFormat,
    ) -> None:
        self.envs, self.place = envs, place
        self._length, self._parcel, self._make_player = length, parcel, make_player
        self._observed = observed
        # For each step: its films, the moment in them before it, and its pickled Moment.
        self.steps: list[tuple[list[Film], int, bytes]] = []

    def invitation(self) -> Invitation:
        left = self._length - len(self.steps)
        return functools.partial(
            _Recorder, self.envs.start, left, self._parcel, self._make_player, self.place
        )

    def take(self, piece: Piece) -> tuple[Any, Flags] | None:
        films, (moments, place, has_ended) = piece.arrays, piece.record
        self.steps += [(films, number, moment) for number, moment in enumerate(moments)]
        if piece.is_in_doubt or not moments:
            return None
        observations = [np.empty((len(self.envs), *film.shape), film.dtype) for film in films]
        for film, leaf in zip(films, observations, strict=True):
            film.read(len(moments), leaf)
        self.place = place._replace(observations=observations)
        return self._observed.nest(observations), has_ended


class _Recorder:
    """Plays on the actor."""

    def __init__(
        self,
        first_env: int,
        length: int,
        parcel: "Parcel",
        make_player: MakePlayer,
        place: Place,
        pool: PoolVectorEnv,
        moves: Moves,
    ) -> None:
        self._policy, self._player = parcel.open(pool, first_env), make_player(pool, moves, place)
        self._left, self._envs = length, range(pool.num_envs)
        # Frames along another axis would take longer to pick out than to send.
        frames, axis = pool._traits.frame_stack or (1, 0)
        self._depth = frames if axis == 0 else 1

    def play(self, seconds: float) -> Piece:
        player, deadline = self._player, time.monotonic() + seconds
        assert player._observations is not None
        bytes_a_step = sum(leaf.nbytes for leaf in player._observations) // self._depth
        most = min(self._left, _PIECE_BYTES // (bytes_a_step + 1) + 1)
        films = [Film(leaf, self._depth, most) for leaf in player._observations]
        moments: list[bytes] = []
        failure, is_recording, has_ended = None, False, None
        try:
            while len(moments) < most and (not moments or time.monotonic() < deadline):
                step, is_autoreset = player._play_together(self._policy)
                is_recording = True
                for film, leaf in zip(films, player._observations, strict=True):
                    film.add(leaf)
                moments.append(self._pickled(step, is_autoreset))
                has_ended = step.is_last & (player._mode is AutoresetMode.NEXT_STEP)
                is_recording = False
        except Exception as error:
            failure = Failure.of(error)
        for film in films:
            film.finish()
        self._left -= len(moments)
        is_in_doubt = is_recording or player._observations is None
        # The films have the observations.
        place = None if is_in_doubt else player._place(self._envs)._replace(observations=[])
        return Piece(films, (moments, place, has_ended), not self._left, failure, is_in_doubt)

    def _pickled(self, step: Step, is_autoreset: Flags) -> bytes:
        """At once, as the policy and the envs may use their arrays again."""
        player, finals = self._player, None
        if player._mode is not AutoresetMode.NEXT_STEP and step.is_last.any():
            finals = [leaf[step.is_last] for leaf in player._observed.of(step.next_observation)]
        flags = np.array([step.is_first, step.is_last, step.is_terminal, is_autoreset])
        actions = player._acted.of(step.action)
        fields = actions, step.reward, flags, step.extras, step.info, finals
        try:
            _QuickPickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(fields)
        except (pickle.PicklingError, AttributeError):
            return pickling.by_value(fields)
        return file.getvalue()


class _QuickPickler(pickle.Pickler):
    """NumPy's own way takes twice as long for a small array, most of it for the dtype."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.dtype.kind in "biuf":
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))
        return NotImplemented


def moment_in(pickled: bytes) -> Moment:
    return Moment(*pickle.loads(pickled))
