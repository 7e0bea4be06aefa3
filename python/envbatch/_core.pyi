"""The C++ engine. It takes clean arrays; `envbatch._backends` makes them from what users pass."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

# Name, dtype and the shape of one env's row. That is (-1,) for a list of any length, whose rows are
# arrays in an array of objects.
_Column: TypeAlias = tuple[str, np.dtype[Any], tuple[int, ...]]
# Each env's seed as a row of 32-bit words, lowest first, and which envs have one.
_Seeds: TypeAlias = tuple[NDArray[np.uint32], NDArray[np.bool_]] | None
# None is every env.
_EnvIds: TypeAlias = NDArray[np.integer[Any]] | None
# Reward, terminated, truncated, the observations, the infos and, in same-step mode, the final
# observations and infos. The last two hold values only in rows where an episode ended.
_Results: TypeAlias = tuple[NDArray[Any], ...]

class InvalidAction(ValueError): ...

def physical_memory() -> int: ...
def allowed_cpus() -> list[int]:
    """Those of this thread, before OpenMP bound it. Empty where the system does not say."""

def instruction_sets() -> list[str]:
    """Those that this build has and this processor runs, best first."""

def atari_games() -> list[str]:
    """Named as ale-py's ROM files are."""

def end_with_parent(parent: int) -> None:
    """Kills this process's group once `parent` is no longer its parent, even if the GIL is held."""

def has_exited(child: int, /) -> bool:
    """Leaves it unreaped. Windows has neither this nor the function above."""

def enclose_in_job(process_id: int, /) -> int:
    """Only on Windows: the handle of a job, whose closing kills the process and its children."""

def plugin_identity(address: int) -> tuple[str, int, dict[str, float]]:
    """Its name, the version of its state, and its parameters' defaults."""

def plugin_layout(
    address: int, parameters: Sequence[float]
) -> tuple[list[tuple[str, Any]], bool, Any, int]:
    """Its observation's named spaces, whether they form a Dict, its action space, its state's size.

    A space is a count of choices, a tuple of a text's length, or a Box's arguments.
    """

@final
class Doorbells:
    """csrc/core/doorbells.hpp describes it. Times are in seconds."""

    @staticmethod
    def bytes_for(workers: int, /) -> int: ...
    def __init__(self, memory: NDArray[np.uint8], workers: int, /) -> None: ...
    def ring(self, ticket: int, /) -> list[int]: ...
    def collect(self, ticket: int, spin: float, /) -> list[int]: ...
    def step(
        self, ticket: int, sockets: Sequence[int], spin: float, patience: float, /
    ) -> list[int]: ...
    def take_over(self, worker: int, /) -> None: ...
    def wait(self, worker: int, channel: int, spin: float, /) -> int | None: ...
    def finish(self, worker: int, ticket: int, has_news: bool, /) -> bool: ...

@final
class PlainSteps:
    """csrc/bindings/plain_steps.hpp describes it."""

    def __init__(
        self,
        envs: dict[int, Any],
        observations: NDArray[Any],
        rewards: NDArray[np.float64],
        terminated: NDArray[np.bool_],
        truncated: NDArray[np.bool_],
        has_ended: NDArray[np.bool_],
        resets_at_once: bool,
        /,
    ) -> None: ...
    def run(
        self, first: int, actions: NDArray[Any], /
    ) -> dict[int, tuple[Any, BaseException | None] | None]: ...

_Array: TypeAlias = NDArray[Any]

@final
class Kernels:
    """csrc/transforms/kernels.hpp describes them. Arrays must be packed."""

    def __init__(self, instruction_set: str, /) -> None: ...
    def clip(self, values: _Array, low: _Array, high: _Array, /) -> _Array: ...
    def rescale(
        self, values: _Array, factors: _Array, offsets: _Array, is_inverse: bool, /
    ) -> _Array: ...
    def update(self, values: _Array, mean: _Array, variance: _Array, count: float, /) -> float:
        """Changes `mean` and `variance`, and gives the new count."""
    def normalize(
        self, values: _Array, mean: _Array, variance: _Array, epsilon: float, /
    ) -> _Array: ...
    def accumulate(
        self,
        rewards: _Array,
        terminated: _Array,
        is_autoreset: _Array,
        gamma: float,
        returns: _Array,
        updates: bool,
        mean: float,
        variance: float,
        count: float,
        /,
    ) -> tuple[float, float, float]: ...
    def tally(
        self,
        rewards: _Array,
        terminated: _Array,
        truncated: _Array,
        is_autoreset: _Array,
        now: float,
        returns: _Array,
        lengths: _Array,
        start_times: _Array,
        /,
    ) -> tuple[NDArray[np.bool_], int]: ...
    def to_grey(self, rgb: _Array, /) -> _Array:
        """The result is flat."""

@final
class Resizer:
    def __init__(self, kernels: Kernels, sizes: Sequence[int], /) -> None:
        """`sizes` are the height, width and channels, and the new height and width."""
    def resize(self, images: _Array, /) -> _Array:
        """The result is flat."""

@final
class Pool:
    def __init__(
        self,
        kind: str,
        size: int,
        *,
        tables: Mapping[str, NDArray[np.float64]],
        instruction_set: str,
        exact: bool,
        autoreset: str,
        time_limit: int,
        threads: int,
        copy: bool,
        blobs: Mapping[str, bytes] = ...,
        loans: Mapping[str, Sequence[tuple[int, int]]] = ...,
        lender: object = ...,
    ) -> None:
        """`loans` are addresses and sizes in memory that lives as long as `lender` does."""
    @property
    def observations(self) -> list[_Column]: ...
    @property
    def infos(self) -> list[_Column]: ...
    @property
    def reset_options(self) -> dict[str, float]:
        """Their defaults, in the order that `reset` takes them."""
    def seed(self, seeds: _Seeds) -> None: ...
    def reset(
        self, seeds: _Seeds, options: Sequence[float], mask: NDArray[np.bool_] | None
    ) -> _Results: ...
    def step(self, actions: NDArray[Any], out: _Results) -> _Results:
        """Actions are int64 or float32. `out` has arrays for the first few results, or none."""
    def async_reset(self, seeds: _Seeds, options: Sequence[float]) -> None: ...
    def send(self, actions: NDArray[Any], env_ids: _EnvIds) -> None: ...
    def recv(self, most: int) -> tuple[NDArray[np.int32], _Results]: ...
    def fields(self) -> list[_Column]: ...
    def read(self, names: Sequence[str], env_ids: _EnvIds) -> dict[str, NDArray[Any]]: ...
    def view(self, name: str, env_ids: _EnvIds) -> NDArray[Any]:
        """A value that follows from each env's state, such as its screen."""
    def write(self, values: Mapping[str, NDArray[Any]], env_ids: _EnvIds) -> None:
        """Writes all or nothing. A value has a row for each env, or one row for them all."""
    def take_warnings(self) -> list[tuple[int, int, bytes, bytes]]:
        """The first env that each is about, how many, and the text before and after their name."""

    def columns(self) -> list[_Column]:
        """Those of a step's results."""
    @property
    def moves(self) -> int:
        """Counts the resets and steps that Python has made."""
    def native_steps(self) -> NativeSteps: ...
    def close(self) -> None: ...

@final
class NativeSteps:
    """Steps a batch with no Python. csrc/bindings/compiled/ describes it, and ports."""

def open_port(server: object, native: NativeSteps | None, /) -> int: ...
def close_port(port: int, /) -> None: ...
def call_port(
    port: int, verb: int, arguments: Sequence[NDArray[Any]], results: Sequence[NDArray[Any]], /
) -> str:
    """Gives what went wrong, or nothing."""

def native_steps_at_port(port: int, /) -> int: ...
def xla_handler() -> object | None:
    """A capsule, unless the build had no XLA headers."""

_Rows = NDArray[np.int64]
_Flags = NDArray[np.bool_]

class Store:
    """A replay's rows; see csrc/replay/chains.hpp. It is not safe for two threads at once."""

    def __init__(
        self,
        links: NDArray[np.uint32],
        marks: NDArray[np.uint8],
        rewards: NDArray[np.float64],
        tails: _Rows,
        depth: int,
        padding: int,
        threads: int,
        /,
    ) -> None: ...
    @property
    def begin(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def held(self) -> int: ...
    def add_field(
        self,
        arrays: Sequence[NDArray[Any]],
        chunk_rows: int,
        is_observation: bool,
        piece_bytes: int,
        /,
    ) -> None: ...
    def adopt(self, begin: int, end: int, /) -> None: ...
    def expect(self, formats: Sequence[tuple[np.dtype[Any], tuple[int, ...]]], /) -> None:
        """The dtype and the shape of a row of each array that `add` takes."""
    def add(self, arrays: list[Any], /) -> bool:
        """Takes env ids, is_autoreset, is_first, is_last, is_terminal, observations and each field.

        Does nothing and returns False unless all are packed arrays of the expected formats.
        """
    def readiness(
        self, starts: _Rows, length: int, boundary: int, gamma: float | None, /
    ) -> NDArray[np.uint8]: ...
    def transitions(
        self, starts: _Rows, n_step: int, gamma: float, /
    ) -> tuple[_Rows, NDArray[np.float32], NDArray[np.float32], _Flags]:
        """Each one's last step, reward, discount and whether it terminated."""
    def step_rewards(self, starts: _Rows, n_step: int, /) -> NDArray[np.float32]: ...
    def returns(self, steps: _Rows, gamma: float, /) -> NDArray[np.float32]: ...
    def windows(self, starts: _Rows, length: int, boundary: int, /) -> _Rows: ...
    def boundaries(self, steps: _Rows, /) -> tuple[_Flags, _Flags, _Flags]:
        """Whether each is first, last and terminal."""
    def gather(self, field: int, steps: _Rows, /) -> NDArray[Any]: ...
    def observations(
        self, field: int, firsts: _Rows, lasts: _Rows, /
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def take_fresh(self, length: int, boundary: int, count: int, served: _Rows, /) -> _Rows: ...
    def episode_starts(self) -> _Rows: ...
    def release(self, steps: _Rows, /) -> None: ...

class SumTree:
    """A row's slot is its number modulo the size."""

    def __init__(self, size: int, /) -> None: ...
    @property
    def total(self) -> float: ...
    @property
    def least(self) -> float: ...
    def set(self, rows: _Rows, values: NDArray[np.float64], /) -> None: ...
    def get(self, rows: _Rows, /) -> NDArray[np.float64]: ...
    def find(self, fractions: NDArray[np.float64], /) -> _Rows: ...

class MappedFile:
    def __init__(self, descriptor_or_handle: int, size: int, /) -> None: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

# Single envs and their wrappers, as chains of layers. See csrc/single/layer.hpp.

_Tables: TypeAlias = Mapping[str, NDArray[np.float64]]
_Loans: TypeAlias = Mapping[str, Sequence[tuple[int, int]]]

def clock() -> float:
    """The seconds by which layers time episodes."""

def generator_state(capsule: object, /) -> tuple[list[int], list[int], int, int]:
    """A PCG64's state as the engine finds it in NumPy's memory."""

@final
class Chain:
    def __init__(self, choices: int, width: int, /) -> None: ...
    @property
    def calls(self) -> int:
        """It changes with every native step or reset."""
    def lend_generator(self, bit_generator: np.random.PCG64, /) -> None: ...
    def set_infos(self, entries: Sequence[list[tuple[str, int, Any]]], /) -> None:
        """For a reset and a step: each key, its place among the values, and a value of its type."""

class Layer:
    def take_rewards(self) -> tuple[bool, list[float]]:
        """Of a monitor: whether it was reset since it was last asked, and the rewards since."""

@final
class EnvsLayer(Layer):
    def __init__(
        self,
        chain: Chain,
        kind: str,
        tables: _Tables,
        loans: _Loans,
        instruction_set: str,
        exact: bool,
        example_reward: Any,
        /,
    ) -> None: ...
    @property
    def is_running(self) -> bool: ...
    def field_names(self) -> list[str]: ...
    def info_sizes(self) -> dict[str, int]: ...
    def read(self, places: Sequence[int], /) -> list[Any]: ...
    def write(self, places: Sequence[int], values: list[Any], is_running: bool, /) -> bool:
        """False if the values are unsafe."""

class CrafterLayer(Layer):
    def __init__(
        self, chain: Chain, tables: _Tables, blobs: Mapping[str, bytes], instruction_set: str, /
    ) -> None: ...
    def picture(self) -> NDArray[np.uint8]: ...
    def read(self) -> dict[str, NDArray[Any]]: ...
    def write(self, fields: Mapping[str, bytes], has_started: bool, /) -> None:
        """Raises ValueError if they are unsafe."""

def open_box2d(path: str, /) -> None: ...
def check_box2d_layout(objects: Mapping[str, int], /) -> None: ...
def box2d_image(world: int, /) -> dict[str, NDArray[Any]]: ...
def apply_box2d_image(world: int, fields: dict[str, Any], /) -> None: ...
def box2d_layer(
    chain: Chain, kind: str, tables: _Tables, blobs: Mapping[str, bytes], instruction_set: str, /
) -> Layer: ...
def load_box2d_layer(
    layer: Layer,
    fields: dict[str, Any],
    world: int,
    bodies: Sequence[int],
    joints: Sequence[int],
    scenery: NDArray[np.float64],
    /,
) -> None: ...
def read_box2d_layer(layer: Layer, /) -> dict[str, NDArray[Any]]: ...
def mujoco_layer(
    chain: Chain,
    tables: _Tables,
    blobs: Mapping[str, bytes],
    loans: _Loans,
    instruction_set: str,
    example_reward: Any,
    /,
) -> Layer: ...
def complete_mujoco_data(fast_layer: Layer, /) -> None: ...
def is_mujoco_model_as_described(fast_layer: Layer, /) -> bool: ...
def dm_control_layer(
    chain: Chain,
    tables: _Tables,
    blobs: Mapping[str, bytes],
    loans: _Loans,
    instruction_set: str,
    example_reward: Any,
    /,
) -> Layer: ...
def complete_dm_control_data(fast_layer: Layer, /) -> None: ...
def is_dm_control_model_as_described(fast_layer: Layer, /) -> bool: ...

@final
class MiniGridLayer(Layer):
    def __init__(
        self,
        chain: Chain,
        level: str,
        view: int,
        missions: Sequence[str],
        has_numpy_direction: bool,
        /,
    ) -> None: ...
    def read(self) -> dict[str, Any]: ...
    def read_agent(self) -> tuple[int, int, int, int, int, int]:
        """Its x, y and direction, the step count, the mission, and the cell that it carries."""
    def write(self, fields: dict[str, Any], has_begun: bool, /) -> None: ...

@final
class MiniGridTiles:
    def __init__(self, pixels: NDArray[np.uint8], numbers: NDArray[np.int32], /) -> None: ...

def minigrid_image_only(inner: Slot, /) -> Layer: ...
def minigrid_flat(inner: Slot, letters: int, /) -> Layer: ...
def minigrid_one_hot(inner: Slot, /) -> Layer: ...
def minigrid_whole_grid(inner: Slot, /) -> Layer: ...
def minigrid_other_view(inner: Slot, size: int, /) -> Layer: ...
def minigrid_picture_of_grid(inner: Slot, tiles: MiniGridTiles, is_lit: bool, /) -> Layer: ...
def minigrid_picture_of_view(inner: Slot, tiles: MiniGridTiles, /) -> Layer: ...
def rigid_frames(tables: _Tables, loans: _Loans, instruction_set: str, frames: int, /) -> None: ...

@final
class Slot:
    def __init__(
        self, chain: Chain, inner: Slot | None, link: object, owner: object, /
    ) -> None: ...
    @property
    def is_current(self) -> bool: ...
    @property
    def is_ready(self) -> bool: ...
    @property
    def calls_python(self) -> bool: ...
    @property
    def native_steps(self) -> int: ...
    def lend(self, outdates_those_above: bool, /) -> None: ...
    def load(self, layer: Layer | None, lender: object) -> None: ...
    def example(self) -> _Array:
        """An array with the dtype and shape of its layer's observations."""
    def keys(self) -> list[str]:
        """Those of its layer's observations, in its own order, if they are a dictionary."""
    def step_function(self) -> Callable[[Any], tuple[Any, ...] | None]:
        """That and `reset` give None if Python has to make the call."""
    def reset(self, is_plain: bool, /) -> tuple[Any, dict[str, Any]] | None: ...
    def function_layer(self, like: _Array | None, /) -> Layer: ...
    def wrapper_layer(self, kind: str, arrays: list[_Array], instruction_set: str, /) -> Layer: ...

@final
class Group:
    takes_steps: bool
    takes_float64: bool
    def __init__(
        self,
        player: object,
        observations: _Array | None,
        outcomes: tuple[_Array, _Array, _Array, _Array],
        autoreset: str,
        choices: int,
        width: int,
        threads: int,
        copy: bool,
        /,
    ) -> None: ...
    @property
    def is_busy(self) -> bool: ...
    @property
    def plain_steps(self) -> int: ...
    def native_steps(
        self, parts: list[tuple[Any, _Array]], infos: list[tuple[Any, ...]], /
    ) -> NativeSteps: ...
    def step(
        self, envs: list[Any], actions: Any, /
    ) -> tuple[Any, _Array, _Array, _Array, dict[Any, Any]] | None:
        """None, with no env moved, if the call needs checking."""
    def step_some(
        self, envs: list[Any], env_ids: Sequence[int], actions: Any, /
    ) -> tuple[list[dict[Any, Any]], dict[int, tuple[Any, dict[Any, Any]]] | None]:
        """Each row's info, and the final observations and infos by row."""
    def close(self) -> None: ...

def batch_plain_infos(infos: list[dict[Any, Any]], /) -> dict[Any, Any] | None: ...
def shift_in(stacks: NDArray[np.uint8], frames: NDArray[np.uint8], /) -> NDArray[np.uint8]: ...
def atari_facts(game: str, /) -> tuple[list[int], list[int], list[int], list[int], int]:
    """Its minimal and legal actions, its modes and difficulties, and the rows of its screen."""

@final
class Emulator:
    """csrc/families/atari/emulator.hpp describes it."""

    def __init__(
        self,
        instruction_set: str,
        game: str,
        rom: bytes,
        mode: int | None,
        difficulty: int | None,
        sticky_probability: float,
        most_frames: int,
        /,
    ) -> None: ...
    def copy(self) -> Emulator: ...
    def load(self, seed: int, and_reset: bool, /) -> None: ...
    def reset(self) -> None: ...
    def mode(self) -> int: ...
    def set_mode(self, mode: int, /) -> None: ...
    def difficulty(self) -> int: ...
    def set_difficulty(self, difficulty: int, /) -> None: ...
    def act(self, action: int, strength: float, /) -> int: ...
    def terminated(self) -> bool: ...
    def truncated(self) -> bool: ...
    def lives(self) -> int: ...
    def frame_number(self) -> int: ...
    def episode_frame_number(self) -> int: ...
    def save(self, left_out: Sequence[str], /) -> bytes: ...
    def restore(self, state: bytes, left_out: Sequence[str], /) -> None: ...
    def read_ram(self, out: NDArray[np.uint8], /) -> None: ...
    def write_ram(self, index: int, value: int, /) -> None: ...
    def read_screen(self, out: NDArray[np.uint8], /) -> None: ...
    def draw(self, is_grey: bool, out: NDArray[np.uint8], /) -> None: ...
    def layer(
        self,
        chain: Chain,
        observation: int,
        least_skip: int,
        skip_end: int,
        actions: Sequence[int],
        threshold: float | None,
        /,
    ) -> Layer: ...
