"""Agents of format versions 1 and 2, which are all PPO, in the terms of version 3."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces
from torch import Tensor, nn

from envbatch._support.space_json import describe_space

LAST_VERSION = 2


def upgraded(description: dict[str, Any]) -> dict[str, Any]:
    observations, actions = description["observations"], description["actions"]
    seen: Space[Any]
    if sizes := observations["sizes"]:
        parts = [spaces.Discrete(size) for size in sizes]
        seen = spaces.Tuple(parts) if observations["shape"] else parts[0]
    elif observations.get("is_bytes"):
        seen = spaces.Box(0, 255, observations["shape"], np.uint8)
    else:
        seen = spaces.Box(-np.inf, np.inf, observations["shape"])
    done: Space[Any]
    if actions["choices"]:
        done = spaces.Discrete(actions["choices"])
    else:
        low, high = (
            np.array(actions[key], np.float32).reshape(actions["shape"]) for key in ("low", "high")
        )
        done = spaces.Box(low, high)
    # Version 1 flattened images.
    settings = description["settings"] | ({} if "row_axis" in observations else {"encoder": "mlp"})
    return description | {
        "updates": 0,
        "settings": settings,
        "observation_space": describe_space(seen),
        "action_space": describe_space(done),
    }


def renamed(weights: dict[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """The layers are the same, and in the same order: encoder, actor, critic."""

    def place(name: str) -> tuple[int, int, bool]:
        network, layer, kind = name.split(".")
        return ("encoder", "actor", "critic").index(network), int(layer), kind == "bias"

    old_names = [*sorted(weights.keys() - {"log_std"}, key=place), "log_std"]
    new_names = [name for name, _ in model.named_parameters()]
    return model.state_dict() | {
        new: weights[old] for new, old in zip(new_names, old_names, strict=True)
    }
