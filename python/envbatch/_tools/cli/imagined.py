"""A picture of what a world model imagines, beside what really happened."""

import contextlib
import io
from pathlib import Path
from typing import Any

import numpy as np

from envbatch._driver.step import Step
from envbatch._support import files
from envbatch._support.extras import require_extra

# The model sees so many observations, and then is told only the actions.
_SHOWN, _STEPS = 5, 25
_MOST_COLUMNS, _MOST_CURVES = 13, 8


def save_imagined(agent: Any, envs: Any, seed: int, path: Path) -> None:
    """Of the first episode of one env, which it closes."""
    require_extra("learn", "matplotlib")
    from matplotlib.figure import Figure

    with contextlib.closing(envs):
        real, actions = _first_episode(agent, envs, seed)
    tree, shown = agent._observations.tree, min(_SHOWN, (len(actions) + 1) // 2)
    imagined = tree.flatten(agent.imagine(tree.nest([each[:shown] for each in real]), actions), "")
    leaves = list(zip(tree.paths, agent._observations.parts, real, imagined, strict=True))
    images = [each for each in leaves if len(each[1].shape) > 1]
    figure = Figure(layout="constrained")
    if images:
        _draw_strips(figure, images, shown)
    else:
        _draw_curves(figure, leaves, shown)
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    files.replace(path, content.getvalue())


def _first_episode(agent: Any, envs: Any, seed: int) -> tuple[list[Any], Any]:
    from envbatch.learn._player import Player

    player, steps = Player(agent, envs, seed), list[Step]()
    player.driver.on_step(steps.append)
    player.driver.run(player.policy, steps=_STEPS, episodes=1)
    seen = [steps[0].observation, *(step.next_observation for step in steps)]
    leaves = zip(*(agent._observations.tree.flatten(each, "") for each in seen), strict=True)
    return [*map(np.concatenate, leaves)], np.concatenate([step.action for step in steps])


def _draw_strips(figure: Any, images: list[Any], shown: int) -> None:
    count = len(images[0][2])
    times = range(0, count, -(-count // _MOST_COLUMNS))
    figure.set_size_inches(0.4 + len(times), 0.5 + 2.1 * len(images))
    grid = figure.subplots(2 * len(images), len(times), squeeze=False)
    for place, (_, part, real, imagined) in enumerate(images):
        low, high = (0, 255) if part.is_bytes else (real.min(), real.max())
        for row, name, frames in zip(
            grid[2 * place :], ("real", "model"), (real, imagined), strict=False
        ):
            row[0].set_ylabel(name)
            for axes, time in zip(row, times, strict=True):
                shades = (_as_picture(frames[time], part.row_axis) - low) / (high - low or 1)
                axes.imshow(shades.clip(0, 1), cmap="gray", vmin=0, vmax=1)
                axes.set(xticks=[], yticks=[])
    for axes, time in zip(grid[0], times, strict=True):
        axes.set_title(f"{time}, {'seen' if time < shown else 'imagined'}", fontsize=8)


def _as_picture(frame: Any, row_axis: int) -> Any:
    """In colour if it has three channels last, and otherwise the newest of a stack."""
    is_colour = frame.shape[-1] == 3
    layers = np.moveaxis(frame, (row_axis, row_axis + 1), (0, 1)).astype(float)
    layers = layers.reshape(*layers.shape[:2], -1)
    return layers[..., -3:] if is_colour else layers[..., -1]


def _draw_curves(figure: Any, leaves: list[Any], shown: int) -> None:
    curves: list[Any] = [
        (
            f"{path}[{column}]",
            *(each.reshape(len(each), -1)[:, column] for each in (real, imagined)),
        )
        for path, _, real, imagined in leaves
        for column in range(real[0].size)
    ]
    # Those that move at all come first.
    curves = sorted(curves, key=lambda curve: np.ptp(curve[1].astype(float)) == 0)[:_MOST_CURVES]
    figure.set_size_inches(6, 0.8 + 1.1 * len(curves))
    column = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    for axes, (name, real, imagined) in zip(column, curves, strict=True):
        axes.axvspan(0, shown - 1, color="0.92", label="seen")
        axes.plot(real, label="real")
        axes.plot(imagined, "--", label="model")
        axes.set_ylabel(name, parse_math=False)
    column[0].legend(ncols=3, fontsize=8)
    column[-1].set_xlabel("step")
