"""What a family of envs tells the shared code, which never asks which family it has."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, VectorizeMode
from gymnasium.vector import AutoresetMode

from envbatch._backends.native.rows import NotNative
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.bench_case import MakePeer
from envbatch._families.envpool_task import EnvPoolTask
from envbatch._families.learner_defaults import LearnerDefaults
from envbatch._single.env_link import EnvLink
from envbatch._single.link import Link
from envbatch._support.physics import arguments_for, precision_in, without_physics
from envbatch._support.specs import entry_point_of, original_specs
from envbatch._vector.settings import Settings

# The promise of `exact=True`, absolute plus relative.
EXACT_TOLERANCE = 1e-6


# Takes actions and steps its envs. It gives their observations, and for each env that took a step
# the error against the reference's step from the same state.
StepJudge = Callable[[Any], tuple[Any, list[float]]]


@dataclass(frozen=True)
class Order:
    """The envs that a call of `make_vec` asks for."""

    # As the ids give them.
    found: list[EnvSpec]
    # The first of those, with all of the env's arguments and none of the batch's.
    spec: EnvSpec
    settings: Settings
    preset: str | None
    # None if it was left out.
    vectorization: VectorizeMode | None
    env_kwargs: dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    """One way to play envs beside their reference."""

    name: str
    # The keywords of our `make_vec` and of Gymnasium's.
    ours: Mapping[str, Any]
    reference: Mapping[str, Any]
    tolerance: float = EXACT_TOLERANCE
    # The tolerance holds for so many steps after a seeded reset, or for ever.
    horizon: int | None = None
    # Pairs of values to compare before the observations, by name, from the two vector envs.
    inner_state: Callable[[Any, Any], Mapping[str, tuple[Any, Any]]] = field(
        default=lambda ours, reference: {}
    )


def beside_sync_envs(name: str, mode: AutoresetMode, **ours: Any) -> Comparison:
    reference = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    return Comparison(name, {"autoreset_mode": mode, **ours}, reference)


class Family:
    """The base class is the family of all other envs, which run on workers."""

    name = "python"
    # The one that runs its envs with their default arguments.
    backend = "process"
    # The extra that its envs need.
    extra: str | None = None

    # Its ids.

    # The contract's tests play these, with any arguments that make their reference quick.
    sample_ids: Sequence[str] = ()
    sample_arguments: Mapping[str, Any] = {}

    def serves(self, spec: EnvSpec) -> bool:
        """Judged by the class, so an id that someone has pointed at another class is not ours."""
        return False

    def ids(self) -> list[str]:
        return [spec.id for spec in original_specs() if self.serves(spec)]

    def register_for(self, module: str, name: str) -> None:
        """Imports the package that registers "module:name", if that may be one of its ids."""

    def registered_name(self, name: str) -> str:
        """For an id of its own that Gymnasium's registry cannot hold as it is written."""
        return name

    def with_own_entry_point(self, spec: EnvSpec) -> EnvSpec:
        """For an id whose entry point is a function: the same with the name of an `EnvMaker`."""
        return spec

    def second_names(self) -> dict[str, str]:
        """Names for `envbatch/NAME`, and the ids that they stand for, which may be unregistered."""
        return {}

    def listing(self) -> tuple[str, Mapping[str, str]]:
        """For `envbatch list`: a heading, and ids with any notes on them."""
        return "", {}

    # Making envs.

    has_presets = False
    # Whether one native batch can hold different ids.
    mixes_ids = False
    # Whether its native envs also stand in for the id's own vector env, and take its arguments.
    follows_vector_entry_point = False
    has_fast_physics = False

    def with_plain_physics(self, spec: EnvSpec, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments, with `physics` and `precision` checked and left out where they are usual.

        An env of the user's may have its own arguments by those names.
        """
        if self.is_users_own:
            return arguments
        if (precision := precision_in(arguments)) and not self.has_fast_physics:
            raise ValueError(f"physics='fast' is for tasks on MuJoCo, and {spec.id} is not one.")
        return without_physics(arguments) | arguments_for(precision)

    def make(self, order: Order) -> NativeVectorEnv:
        """Raises NotNative if only workers can run the order."""
        raise NotNative(f"{order.spec.id} ({entry_point_of(order.spec)}) has no native env.")

    def env_links(self) -> Mapping[str, type[EnvLink]]:
        """For single envs: by entry point, what ties an env of that class to native code."""
        return {}

    def wrapper_links(self) -> Mapping[str, type[Link]]:
        """The same for its package's own wrappers, by "module:Class"."""
        return {}

    def has_link(self, spec: EnvSpec) -> bool:
        return entry_point_of(spec) in self.env_links()

    def is_plain(self, preset: str | None) -> bool:
        """Whether the id's own env, and so a worker, gives this preset."""
        return preset is None

    def native_spec(self, spec: EnvSpec, found: EnvSpec, order: Order) -> EnvSpec:
        """Completes the spec of a native batch of one id, so that it makes the same envs again."""
        return spec

    def check_rendering(self, env: gymnasium.Env[Any, Any]) -> None:
        """Raises a helpful error if this is one of its Python envs and is about to fail to draw."""

    # Its reference.

    # Whether `envbatch check` first tests the reference by itself.
    is_users_own = True
    envs_to_check = 2

    def comparisons(self, spec: EnvSpec, mode: AutoresetMode) -> list[Comparison]:
        return [beside_sync_envs("exact", mode, exact=True, backend=self.backend)]

    def step_judge(self, envs: Any) -> StepJudge:
        """For a batch of its envs with fast physics."""
        raise NotImplementedError

    def quiet_reference(self) -> contextlib.AbstractContextManager[object]:
        """Keeps the reference from printing or leaving files while it plays beside ours."""
        return contextlib.nullcontext()

    # The bench.

    bench_sizes: Sequence[int] = (32,)
    fast_bench_sizes: Sequence[int] = (8, 256)
    # Libraries that have only its envs, by their name in `--peers`.
    bench_peers: Mapping[str, MakePeer] = {}

    def preprocesses(self, spec: EnvSpec) -> bool:
        """Whether by default it does more than the id's plain env, which is then no fair peer."""
        return False

    # `envbatch.envpool`.

    # By EnvPool's ids.
    envpool_tasks: Mapping[str, EnvPoolTask] = {}

    # Learners, and the recipes that runs and datasets keep of their envs.

    # By algorithm. Its defaults for replay are in each batch's traits.
    learner_defaults: Mapping[str, LearnerDefaults] = {}
    # These come before those, with fast physics.
    fast_learner_defaults: Mapping[str, LearnerDefaults] = {}
    # As `envbatch train` takes them, for a new run whose flags name none.
    learner_wrappers: Sequence[str] = ()
    # A stored recipe may not set these.
    arguments_that_run_code: Sequence[str] = ()
    # Of games: the arguments with which an episode is a whole game, and its rewards are the game's.
    true_score_arguments: Mapping[str, Any] = {}
    # Of games: the argument that limits one, in frames.
    frame_limit_argument: str | None = None
    # For `envbatch eval`: how many episodes it plays, if not its usual number; and whether it plays
    # native envs, because they equal a reference that would take minutes.
    episodes_to_score: int | None = None
    is_scored_natively = False

    def summary_of(self, last_infos: Sequence[Mapping[str, Any]]) -> list[str]:
        """Lines for `envbatch eval`, from the info of each episode's last step."""
        return []

    def learner_defaults_of(self, spec: EnvSpec) -> Mapping[str, LearnerDefaults]:
        """For a family whose envs are too unlike each other to share them."""
        return self.learner_defaults

    def preset_in(self, spec: EnvSpec) -> str | None:
        """Of the batch or the single env that has this spec."""
        return None

    def usual_arguments(self, registered: EnvSpec, preset: str | None) -> dict[str, Any]:
        """What the env's arguments are if none is given."""
        return dict(registered.kwargs)

    def in_gymnasium(
        self, spec: EnvSpec, preset: str | None, arguments: dict[str, Any]
    ) -> dict[str, Any] | None:
        """The keywords with which `gymnasium.make_vec` makes such envs, or None if it cannot."""
        return {"vectorization_mode": "sync" if spec.entry_point else None, **arguments}


class BuiltInFamily(Family):
    backend = "native"
    is_users_own = False
