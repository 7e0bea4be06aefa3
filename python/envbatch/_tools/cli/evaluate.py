"""`envbatch eval`."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from envbatch._families.atari.games import is_atari
from envbatch._make.entry import make_vec
from envbatch._make.ids import find_spec
from envbatch._support.inputs import whole_number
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
) -> None:
    """Score a saved agent in plain Gymnasium.

    Args:
        folder: A folder from `envbatch train`, or from an agent's `save`.
        env_id: The env to play. By default, the one that it was trained on.
        episodes: How many to play. 20 by default, or 8 of an Atari game.
        seed: Seeds the envs.
        video: Record the first episode in this new MP4 file.
        device: auto, cpu, cuda or cuda:N.
    """
    from envbatch.learn import load
    from envbatch.learn._settings import read_config

    agent = load(folder, device=device)
    if env_id is None and (folder / "config.json").is_file():
        env_id = stored_env_id(read_config(folder))
    if env_id is None:
        raise ValueError(f"{folder} does not say which env to play. Pass --env-id.")
    spec = find_spec(env_id)
    if video is not None:
        _record(agent, spec, whole_number("--seed", seed, 0), video)
    print_score(agent, spec, seed, episodes)


def stored_env_id(config: dict[str, Any]) -> str | None:
    env_id = config.get("env_id")
    if env_id is not None and ":" in str(env_id):
        raise ValueError(f"The config's env {env_id!r} would import a module. Name it yourself.")
    return None if env_id is None else str(env_id)


def print_score(agent: Any, spec: EnvSpec, seed: int, episodes: int | None = None) -> None:
    from envbatch.learn import EnvReturn

    if episodes is None:
        episodes = _GAMES if is_atari(spec) else _EPISODES
    count = min(whole_number("--episodes", episodes, 1), _MOST_ENVS)
    mode = None if is_atari(spec) else "sync"
    with contextlib.closing(gymnasium.make_vec(spec.id, count, mode, **_arguments(spec))) as envs:
        returns = EnvReturn(envs, episodes, seed % 2**30).returns(agent)  # ale-py takes 31 bits
    print(
        f"Returns from {returns.min():.1f} to {returns.max():.1f}, deviation {returns.std():.1f}."
    )
    print(f"Mean return over {episodes} episodes in plain Gymnasium: {returns.mean():.1f}")


def _arguments(spec: EnvSpec) -> dict[str, Any]:
    if not is_atari(spec):
        return {"max_episode_steps": spec.max_episode_steps or _LONGEST_EPISODE}
    unclipped = {"reward_clipping": False} if spec.vector_entry_point else {}
    return {"max_num_frames_per_episode": _LONGEST_GAME, **unclipped}


def _record(agent: Any, spec: EnvSpec, seed: int, path: Path) -> None:
    if path.suffix.lower() != ".mp4":
        raise ValueError(f"--video must end in .mp4, not {path}.")
    if path.exists():
        raise FileExistsError(f"{path} already exists. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as staging:
        inner = make_vec(spec.id, 1, exact=True, render_mode="rgb_array", **_arguments(spec))
        with RecordVideo(inner, staging, episode_trigger=lambda episode: episode == 0) as envs:
            observations, has_ended = envs.reset(seed=seed % 2**30)[0], False
            while not has_ended:
                observations, _, terminated, truncated, _ = envs.step(agent.predict(observations))
                has_ended = terminated[0] or truncated[0]
        next(Path(staging).glob("*.mp4")).replace(path)
    print(f"Saved the first episode in {path}.")
