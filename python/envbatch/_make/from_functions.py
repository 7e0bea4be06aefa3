"""Vector envs from a list of functions, in the place of Gymnasium's two."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode

from envbatch._backends.local.player import Env
from envbatch._backends.local.vector_env import LocalVectorEnv
from envbatch._backends.process.options import checked_options
from envbatch._backends.process.vector_env import ProcessVectorEnv
from envbatch._backends.remote import batched_spaces
from envbatch._backends.remote.functions import checked_functions, require_env
from envbatch._backends.remote.split_calls import SplitCalls
from envbatch._single import building, journal
from envbatch._single.account import Account, account_of
from envbatch._single.lifting import newness_test
from envbatch._single.link import Options
from envbatch._support import hardware
from envbatch._support.inputs import one_of, true_or_false, whole_number
from envbatch._vector.settings import AUTORESET_MODES, MOST_THREADS, Settings

EnvFunction = Callable[[], Env]


def lifted_functions(env_fns: Sequence[EnvFunction], options: Options) -> list[EnvFunction]:
    # A worker that is spawned knows nothing of what was installed here.
    how = options.exact, options.checks_actions, building.installed_precision()
    return [functools.partial(building.build, each, *how) for each in env_fns]


def build_envs(
    env_fns: Sequence[EnvFunction],
    options: Options,
    objection: Callable[[Env], Account | None] = lambda env: None,
) -> list[Env] | Account:
    """Gives the first objection to an env in place of the envs, which it has then closed."""
    envs: list[Env] = []
    with contextlib.ExitStack() as closing:
        for index, make in enumerate(lifted_functions(env_fns, options)):
            hardware.require_room_for_env(index)
            envs.append(env := require_env(make(), f"The function of env {index}"))
            closing.callback(env.close)
            if (found := objection(env)) is not None:
                return found
        closing.pop_all()
    return envs


def unless_all_native(env: Env) -> Account | None:
    account = account_of(env)
    return account if account.python else None


def needing_processes() -> Callable[[Env], Account | None]:
    """A process gets its own copy of an env that was made beforehand, or that others have too."""
    is_new = newness_test()
    return lambda env: unless_all_native(env) if is_new(env) else account_of(env)


def checked_threads(threads: Any) -> int | None:
    return None if threads is None else whole_number("num_threads", threads, 1, MOST_THREADS)


def _settings(
    size: int, mode: Any, copy: Any, threads: Any, batch_size: Any, exact: Any
) -> Settings:
    return Settings(
        size,
        one_of("autoreset_mode", mode, AUTORESET_MODES),
        true_or_false("copy", copy),
        checked_threads(threads),
        whole_number("batch_size", size if batch_size is None else batch_size, 1, size),
        true_or_false("exact", exact),
    )


class SyncVectorEnv(LocalVectorEnv, gymnasium.vector.SyncVectorEnv):  # type: ignore[misc]
    """Gymnasium's `SyncVectorEnv`, with as much of each env as possible in native code.

    Each function is called once, and `envs` holds what it built. An env that is native, with all
    its wrappers, runs on the thread pool. Any other wrapper or env runs as Python, in the calling
    thread. `explain()` says which is which.

    Args:
        env_fns: A function for each env that makes it.
        copy: If false, each call may overwrite the observations that the last one returned.
        observation_mode: "same", "different", or the batched space and the single one.
        autoreset_mode: An `AutoresetMode` or its name.
        exact: If false, classic control uses faster maths, and in time drifts from Gymnasium.
        num_threads: The most threads to step on. The default is the CPUs this process may use.
        batch_size: How many envs `recv` returns. The default is all of them.

    Example:
        >>> import envbatch, gymnasium
        >>> def make_env():
        ...     return gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1"))
        >>> print(envbatch.SyncVectorEnv([make_env] * 4).explain())
        Envs 0 to 3: CartPole-v1, in this process
          native: CartPoleEnv, TimeLimit, RecordEpisodeStatistics
    """

    def __init__(
        self,
        env_fns: Iterable[EnvFunction],
        copy: bool = True,
        observation_mode: Any = "same",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        exact: bool = True,
        num_threads: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        self.env_fns = checked_functions(env_fns)
        settings = _settings(
            len(self.env_fns), autoreset_mode, copy, num_threads, batch_size, exact
        )
        mode = batched_spaces.checked_mode(observation_mode)
        envs = build_envs(self.env_fns, Options(settings.exact))
        assert isinstance(envs, list)
        self._adopt(envs, settings, mode)
        journal.note_envs(self, envs, "in a batch")


class AsyncVectorEnv(SplitCalls, gymnasium.vector.AsyncVectorEnv):  # type: ignore[misc]
    """Gymnasium's `AsyncVectorEnv`, with as much of each env as possible in native code.

    If each function makes a new env by its id, and all are native with all their wrappers, they run
    on the thread pool, and `envs` holds them. Otherwise they run in a `ProcessVectorEnv`, whose
    workers lift what they can. To find out, the functions are first called in this process, up to
    the first whose env needs a worker.

    Args:
        env_fns: A function for each env that makes it. Closures and lambdas work.
        shared_memory: For workers: if false, observations are sent as messages.
        copy: If false, each call may overwrite the observations that the last one returned.
        context: For workers: "fork" starts them by forking. Otherwise each is a new interpreter.
        daemon: Either way, workers end with this process.
        worker: Refused, as the workers' loop is envbatch's own.
        observation_mode: "same", "different", or the batched space and the single one.
        autoreset_mode: An `AutoresetMode` or its name.
        max_concurrency: The most threads or workers. The default is the CPUs this process may use.
        exact: If false, classic control uses faster maths, and in time drifts from Gymnasium.
        batch_size: How many envs `recv` returns. The default is all of them.

    Example:
        >>> import envbatch, gymnasium
        >>> envs = envbatch.AsyncVectorEnv([lambda: gymnasium.make("CartPole-v1")] * 2)
        >>> _ = envs.reset(seed=0)
        >>> envs.step_async([0, 1])
        >>> envs.step_wait()[1].tolist(), envs.backend
        ([1.0, 1.0], 'native')
    """

    _asked_for: type

    def __init__(
        self,
        env_fns: Iterable[EnvFunction],
        shared_memory: bool = True,
        copy: bool = True,
        context: str | None = None,
        daemon: bool = True,
        worker: None = None,
        observation_mode: Any = "same",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_concurrency: int | None = None,
        *,
        exact: bool = True,
        batch_size: int | None = None,
    ) -> None:
        env_fns, options = checked_functions(env_fns), Options(true_or_false("exact", exact))
        arguments = shared_memory, copy, context, daemon, worker, observation_mode, autoreset_mode
        on_workers = checked_options(
            len(env_fns), *arguments, max_concurrency, batch_size=batch_size
        )
        envs = build_envs(env_fns, options, needing_processes())
        if isinstance(envs, list):
            self._become(OnThreads)
            threads = on_workers.num_workers
            settings = _settings(len(envs), autoreset_mode, copy, threads, batch_size, exact)
            LocalVectorEnv._adopt(self, envs, settings, on_workers.observation_mode)  # type: ignore[arg-type]
            journal.note_envs(self, envs, "in a batch")
        else:
            self._become(OnWorkers)
            ProcessVectorEnv._start(self, lifted_functions(env_fns, options), on_workers)  # type: ignore[arg-type]
            journal.note(self, envs, "on workers")
        self.env_fns, self.shared_memory, self.copy = env_fns, shared_memory, copy
        self.context, self.daemon, self.worker = context, daemon, worker
        self.observation_mode, self.max_concurrency = observation_mode, max_concurrency

    def __new__(cls, *args: Any, **kwargs: Any) -> "AsyncVectorEnv":
        # It has no backend until it has seen the envs, and one is needed to make an object.
        has_backend = issubclass(cls, OnThreads | OnWorkers)
        return object.__new__(cls if has_backend else _with_backend(cls, OnThreads))

    def _become(self, backend: type) -> None:
        self.__class__ = _with_backend(self._asked_for, backend)

    def __del__(self) -> None:
        """Each backend cleans up after itself."""


# Stored pickles name these two.
class OnThreads(AsyncVectorEnv, LocalVectorEnv):  # type: ignore[misc]
    _asked_for = AsyncVectorEnv

    def _stands_for_workers(self) -> bool:
        return True


class OnWorkers(AsyncVectorEnv, ProcessVectorEnv):  # type: ignore[misc]
    _asked_for = AsyncVectorEnv
    _casts_actions = False


OnThreads.__name__ = OnWorkers.__name__ = AsyncVectorEnv.__name__


@functools.cache
def _with_backend(asked_for: type, backend: type) -> type:
    if asked_for is AsyncVectorEnv:
        return backend
    return type(asked_for.__name__, (asked_for, backend), {"_asked_for": asked_for})
