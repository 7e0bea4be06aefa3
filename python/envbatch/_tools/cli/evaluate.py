"""`envbatch eval`."""

import contextlib
import dataclasses
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from envbatch._families import family_of
from envbatch._families.family import Family
from envbatch._recipe import Recipe, ids, make_envs
from envbatch._recipe.building import make_in_gymnasium, require_rebuildable
from envbatch._recipe.recipe import NO_LIMIT
from envbatch._recipe.scoring import for_scoring
from envbatch._support import files
from envbatch._support.folder_lock import FolderLock
from envbatch._support.inputs import whole_number
from envbatch._support.stopping import DeferredStop
from envbatch._tools.cli.env_flags import WAY_OUT, EnvFlags, note
from envbatch._tools.cli.imagined import save_imagined
from envbatch._tools.cli.stored_envs import recipe_for_agent
from envbatch._vector import infos
from envbatch.wrappers import RecordVideo

_EPISODES, _GAMES, _MOST_ENVS = 20, 8, 32
# A greedy agent can walk into a wall for ever in an env that has no time limit.
_LONGEST_EPISODE = 1000
_LONGEST_GAME = 18_000  # frames: five minutes, as DQN was scored


def evaluate(
    folder: Path,
    /,
    env_id: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    video: Path | None = None,
    device: str = "cpu",
    env_arg: tuple[str, ...] = (),
    preset: str | None = None,
    wrapper: tuple[str, ...] | None = None,
    imagined: Path | None = None,
) -> None:
    """Score a saved agent on the env that it was trained on, in plain Gymnasium if that has it.

    Crafter is played natively, and gets its success rates and score too.

    Args:
        folder: A folder from `envbatch train`, or from an agent's `save`.
        env_id: The env to play. By default, the one that it was trained on.
        episodes: How many to play. 20 by default, 8 of an Atari game, or 100 of Crafter.
        seed: Seeds the envs.
        video: Record the first episode in this new MP4 file.
        device: auto, cpu, cuda or cuda:N.
        env_arg: Arguments of the env to change, such as is_slippery=False max_episode_steps=50.
        preset: Another Atari preset than the agent's.
        wrapper: Wrappers in place of the agent's, as `envbatch train` takes them.
        imagined: Draw what a Dreamer imagines beside what really happens, in this new PNG file.
    """
    from envbatch.learn import load

    agent = load(folder, device=device)
    recipe = recipe_for_agent(agent, folder, EnvFlags(env_id, env_arg, preset, wrapper))
    require_rebuildable(for_scoring(recipe)[0], WAY_OUT)
    if imagined is not None:
        if not hasattr(agent, "imagine"):
            raise ValueError(f"--imagined is for dreamer, and {agent.NAME} has no world model.")
        _require_new("--imagined", imagined, ".png")
        save_dream(agent, recipe, whole_number("--seed", seed, 0), imagined)
    if video is not None:
        _record(agent, recipe, whole_number("--seed", seed, 0), video)
    print_score(agent, recipe, seed, episodes)


def print_score(agent: Any, recipe: Recipe, seed: int, episodes: int | None = None) -> None:
    from envbatch.learn import EnvReturn

    scored, left_out = for_scoring(_with_limit(recipe))
    if left_out:
        note(f"the score is of the env's own rewards, without {' and '.join(left_out)}.")
    family = _family_in(recipe)
    if episodes is None:
        usual = _GAMES if family.frame_limit_argument else _EPISODES
        episodes = max(family.episodes_to_score or usual, len(recipe.envs))
    count = max(min(whole_number("--episodes", episodes, 1), _MOST_ENVS), len(recipe.envs))
    envs = None if family.is_scored_natively else make_in_gymnasium(scored, count)
    where = "plain Gymnasium"
    if envs is None:
        envs, where = make_envs(dataclasses.replace(scored, exact=True), count), "envbatch"
    last_infos: list[Any] = []
    if type(family).summary_of is not Family.summary_of:
        envs = _NoteLastInfos(envs, last_infos)
    with contextlib.closing(envs):
        # ale-py takes 31 bits of a seed. The envs' own limit ends every episode.
        returns = EnvReturn(envs, episodes, seed % 2**30, max_steps=2**62).returns(agent)
    if (frames := _frame_limit_argument(recipe)) and frames not in recipe.envs[0].arguments:
        note(
            f"a game is stopped after {_LONGEST_GAME:,} frames. For longer ones, give eval "
            f"--env-arg {frames}=108000."
        )
    for line in family.summary_of(last_infos[:episodes]):
        print(line)
    print(
        f"Returns from {returns.min():.1f} to {returns.max():.1f}, deviation {returns.std():.1f}."
    )
    print(f"Mean return over {episodes} episodes in {where}: {returns.mean():.1f}")


class _NoteLastInfos(VectorWrapper):
    """Of each env's first episode after a reset of all, as those are the ones that are scored."""

    def __init__(self, env: Any, last_infos: list[Any]) -> None:
        super().__init__(env)
        self._last_infos = last_infos

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        if "reset_mask" not in (options or {}):
            self._last_infos += [None] * self.num_envs
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        *_, terminated, truncated, info = result = self.env.step(actions)
        places = np.flatnonzero(terminated | truncated) - self.num_envs
        if new := [place for place in places if self._last_infos[place] is None]:
            singles = infos.unbatch(info.get("final_info", info), self.num_envs)
            for place in new:
                self._last_infos[place] = singles[place]
        return result


def _family_in(recipe: Recipe) -> Family:
    return family_of(ids.find_stored(recipe.envs[0].id))


def _frame_limit_argument(recipe: Recipe) -> str | None:
    """Only games have one."""
    return _family_in(recipe).frame_limit_argument


def _with_limit(recipe: Recipe) -> Recipe:
    """Gives episodes an end, where the recipe gives them none."""
    if frames := _frame_limit_argument(recipe):
        limit = recipe.envs[0].arguments.get(frames)
        return recipe.with_arguments({frames: limit or _LONGEST_GAME})
    wrappers = [*recipe.envs[0].wrappers, *recipe.vector_wrappers]
    if any(each.short_name == "TimeLimit" for each in wrappers):
        return recipe
    envs = []
    for env in recipe.envs:
        spec = ids.find_stored(env.id)
        limit = env.max_episode_steps or spec.max_episode_steps
        if limit in (None, NO_LIMIT):
            env = dataclasses.replace(env, max_episode_steps=_LONGEST_EPISODE)
        envs.append(env)
    return dataclasses.replace(recipe, envs=tuple(envs))


def _require_new(flag: str, path: Path, suffix: str) -> None:
    if path.suffix.lower() != suffix:
        raise ValueError(f"{flag} must end in {suffix}, not {path}.")
    if path.exists():
        raise FileExistsError(f"{path} already exists. Choose another name.")


def save_dream(agent: Any, recipe: Recipe, seed: int, path: Path) -> None:
    first = for_scoring(dataclasses.replace(recipe, envs=recipe.envs[:1]))[0]
    path.parent.mkdir(parents=True, exist_ok=True)
    save_imagined(agent, make_envs(first, 1), seed % 2**30, path)
    print(f"Saved what it imagines, beside what happened, in {path}.")


def _record(agent: Any, recipe: Recipe, seed: int, path: Path) -> None:
    """If it is stopped, the frames so far are kept."""
    from envbatch.learn._player import Player

    _require_new("--video", path, ".mp4")
    first = dataclasses.replace(recipe, envs=recipe.envs[:1], exact=True)
    filmed = for_scoring(_with_limit(first))[0].with_arguments({"render_mode": "rgb_array"})
    staging = path.with_name(f".{path.name}.part")
    with DeferredStop() as stop, contextlib.ExitStack() as stack:
        lock = FolderLock(staging, "video")
        stack.callback(_remove_if_empty, staging)  # on Windows the lock's file keeps it until now
        stack.enter_context(lock)
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        for leftover in staging.glob("*.mp4"):
            leftover.unlink()
        inner = stack.enter_context(contextlib.closing(make_envs(filmed, 1)))
        with RecordVideo(inner, staging, episode_trigger=lambda episode: episode == 0) as envs:
            player = Player(agent, envs, seed % 2**30)
            player.driver.reset(seed % 2**30)
            while not (has_ended := player.driver.episodes > 0) and not stop.pending:
                player.step()
        files.move(next(staging.glob("*.mp4")), path)
        print(f"Saved {'the' if has_ended else 'the start of the'} first episode in {path}.")


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
