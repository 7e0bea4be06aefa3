"""What all agents share: settings, networks built from spaces, predicting and saving."""

import copy
import dataclasses
import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from gymnasium import Space
from numpy.typing import NDArray
from torch import Tensor, nn

from envbatch._make.ids import find_spec
from envbatch._recipe import KeepsRecipe, Recipe
from envbatch._support.keys import known_keys
from envbatch._support.space_json import describe_space
from envbatch.learn import _agent_files
from envbatch.learn._defaults import defaults_for
from envbatch.learn._devices import find_device, upload
from envbatch.learn._networks.heads import Encoder
from envbatch.learn._networks.optimiser import Adam, flatten_weights
from envbatch.learn._networks.parts import Part, make_part, name_of
from envbatch.learn._networks.scalers import Scaler
from envbatch.learn._networks.spaces import Actions, Features, Observations, into_space
from envbatch.learn._settings import CONFIG_VERSION, check_settings, recipe_in

_Self = TypeVar("_Self", bound="Agent")
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(kw_only=True, eq=False)
class Agent(KeepsRecipe):
    """The base of every algorithm. Its networks are built from the first spaces that it meets.

    Args:
        seed: Seeds the envs, the weights and the exploration.
        device: "auto", "cpu", "cuda" or "cuda:N".
        encoder: The network that turns an observation into features. "auto" is "nature_cnn" if
            there is an image, and otherwise "mlp".
        hidden_sizes: The widths of the encoder's dense layers.
        conv_channels: The channels of the three convolutions of "nature_cnn".
        observation_scaler: "auto" divides images of bytes by 255, and leaves the rest alone.
        action_scaler: How continuous actions are scaled for the networks.
        reward_scaler: How each reward is scaled before it is learnt from.
        gamma: The discount of each further step's reward.
        learning_rate: The step size of Adam.
        anneal: Whether the learning rate falls to 0 over each call of `fit` or `fit_online`.
        max_gradient_norm: Longer gradients are shortened to this. None leaves them.
        compile: Whether to pass the losses through `torch.compile`.
        cuda_graphs: Whether to replay updates as CUDA graphs. It changes nothing on a CPU.
        bf16: Whether to run the encoders in bfloat16.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import PPO, load
        >>> envs = envbatch.make_vec("FrozenLake-v1", 2, is_slippery=False)
        >>> PPO().fit_online(envs, 64).save("agent")
        >>> agent = load("agent")
        >>> agent.recipe["envs"][0]["arguments"]
        {'is_slippery': False}
        >>> observations, info = agent.make_envs(3).reset(seed=0)
        >>> agent.predict(observations).shape
        (3,)
    """

    NAME: ClassVar[str]
    # The values that an update reports.
    _LOSSES: ClassVar[tuple[str, ...]]
    _ACTIVATION: ClassVar[str] = "relu"
    _ADAM_EPSILON: ClassVar[float] = 1e-8
    _NO_RECIPE = "This agent does not know its envs. Make them with make_vec."

    seed: int = 0
    device: str | torch.device = "auto"
    encoder: Part = "auto"
    hidden_sizes: Sequence[int] = (128, 128)
    conv_channels: Sequence[int] = (32, 64, 64)
    observation_scaler: Part = "auto"
    action_scaler: Part = "min_max"
    reward_scaler: Part = "none"
    gamma: float = 0.99
    learning_rate: float = 1e-3
    anneal: bool = True
    max_gradient_norm: float | None = None
    compile: bool = False
    cuda_graphs: bool = False
    bf16: bool = False

    def __post_init__(self) -> None:
        self.device = self._device = find_device(self.device)
        check_settings(self)
        if len(self.conv_channels) != 3:
            raise ValueError(f"conv_channels must be three numbers, not {self.conv_channels}.")
        # Env steps, and steps of the optimiser.
        self.steps = self.updates = 0
        self._is_built = False
        self._recipe: Recipe | None = None

    @classmethod
    def for_env(cls: type[_Self], env_id: str, **settings: Any) -> _Self:
        """An agent with the settings that `envbatch train` uses there, other than those given."""
        return cls._from_settings(defaults_for(cls.NAME, find_spec(env_id)).settings, settings)

    def to_json(self, path: str | os.PathLike[str]) -> None:
        """Write the algorithm and its settings, for `from_json`."""
        Path(path).write_text(json.dumps(self._config(), indent=1) + "\n")

    def predict(self, observations: Any) -> NDArray[Any]:
        """The greedy action for one raw observation, or for each of a batch."""
        features, batch_shape = self._features_of(observations)
        with torch.no_grad():
            actions = self._actions.decode(self._greedy(features)).cpu().numpy()
        space = self._actions.space
        # Indexing with () makes a lone discrete action a scalar, which toy text needs to hash.
        return into_space(actions, space).reshape((*batch_shape, *(space.shape or ())))[()]

    def predict_value(self, observations: Any, actions: Any = None) -> NDArray[np.float32]:
        """The value of taking the actions, or the agent's own, in the units of scaled rewards."""
        features, batch_shape = self._features_of(observations)
        with torch.no_grad():
            if actions is not None:
                given = upload(self._actions.checked(actions, batch_shape), self._device)
                actions = self._actions.encode(given)
            return self._value(features, actions).cpu().numpy().reshape(batch_shape)[()]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write what `load` needs. An agent already in the folder is an error by default."""
        self._require_networks()
        description = {
            "algorithm": self.NAME,
            "steps": self.steps,
            "updates": self.updates,
            "settings": self._config()["settings"],
            "observation_space": describe_space(self._observations.space),
            "action_space": describe_space(self._actions.space),
            "recipe": self.recipe,
        }
        _agent_files.write(Path(folder), description, self._model.state_dict(), overwrite)

    def _make_networks(self) -> dict[str, nn.Module]:
        """Each has an optimiser of its own, unless its name starts with "target_"."""
        raise NotImplementedError

    def _greedy(self, features: Features) -> Tensor:
        raise NotImplementedError

    def _value(self, features: Features, actions: Tensor | None) -> Tensor:
        raise TypeError(f"{type(self).__name__} learns no values.")

    @classmethod
    def _from_settings(cls: type[_Self], *layers: Mapping[str, Any]) -> _Self:
        names = [field.name for field in dataclasses.fields(cls)]
        settings: dict[str, Any] = {}
        for layer in layers:
            settings |= known_keys(layer, names, cls.__name__)
        return cls(**settings)

    def _config(self) -> dict[str, Any]:
        names = [field.name for field in dataclasses.fields(self) if field.name != "device"]
        settings = {name: getattr(self, name) for name in names}
        return {"version": CONFIG_VERSION, "algorithm": self.NAME, "settings": settings}

    def _build_for(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        if not self._is_built:
            self._adopt_model(self._make_model(observation_space, action_space))
        elif not (self._observations.fits(observation_space) and self._actions.fits(action_space)):
            raise ValueError(
                f"This agent was built for other spaces: {self._observations.space} and "
                f"{self._actions.space}, not {observation_space} and {action_space}."
            )

    def _make_model(self, observation_space: Space[Any], action_space: Space[Any]) -> nn.ModuleDict:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seeds()[1])
            self._observations = Observations(observation_space, self.observation_scaler)
            self._actions = Actions(action_space, self.action_scaler)
            self._rewards: Scaler = make_part("reward_scaler", self.reward_scaler, ())
            self._networks = self._make_networks()
        scaling = {
            "observations": self._observations,
            "actions": self._actions,
            "rewards": self._rewards,
        }
        return nn.ModuleDict(scaling | self._networks)

    def _adopt_model(self, model: nn.ModuleDict) -> None:
        self._model = model.to(self._device)
        self._weights = {name: flatten_weights(each) for name, each in self._networks.items()}
        self._optimisers = {
            name: Adam(each, self._weights[name], self._ADAM_EPSILON, self.max_gradient_norm)
            for name, each in self._networks.items()
            if not name.startswith("target_")
        }
        self._is_built = True

    def _seeds(self) -> list[int]:
        """For the envs, the weights, torch's noise and NumPy's draws."""
        # Env i is seeded with the first env's seed plus i, so runs 0 and 1 would share all but
        # one stream if they used their own seeds. Hashing sets them far apart.
        sequence = np.random.SeedSequence(self.seed, spawn_key=[self.steps, self.updates])
        # ale-py's vector env takes only 31 bits.
        return [int(word >> 2) for word in sequence.generate_state(4)]

    def _new_encoder(self, more_inputs: int = 0) -> Encoder:
        *images, (vector,) = self._observations.shapes
        shapes, part = [*images, (vector + more_inputs,)], self.encoder
        if name_of(part) == "auto":
            part = "nature_cnn" if images else "mlp"
        defaults: dict[str, dict[str, Any]] = {
            "mlp": {"activation": self._ACTIVATION},
            "nature_cnn": {"channels": self.conv_channels},
        }
        inner = make_part(
            "encoder", part, shapes, self.hidden_sizes, **defaults.get(name_of(part), {})
        )
        return Encoder(inner, shapes, self.bf16)

    def _update_target(self, name: str, rate: float) -> None:
        """Moves a network's target part of the way to it."""
        self._weights[f"target_{name}"].lerp_(self._weights[name], rate)

    def _set_learning_rate(self, share_done: float) -> None:
        for optimiser in self._optimisers.values():
            optimiser.rate.fill_(self.learning_rate * max(0, 1 - share_done * self.anneal))

    def _compiled(self, loss: _Function) -> _Function:
        if not self.compile:
            return loss
        compiled = vars(self).setdefault("_compiled_losses", {})
        if loss.__name__ not in compiled:
            # Not the bound method, through which the agent would refer to itself.
            compiled[loss.__name__] = torch.compile(loss.__func__, dynamic=False)  # type: ignore[attr-defined]
        return functools.partial(compiled[loss.__name__], self)  # type: ignore[return-value]

    def _upload(self, arrays: Iterable[NDArray[Any]]) -> list[Tensor]:
        return [upload(array, self._device) for array in arrays]

    def _features_of(self, observations: Any) -> tuple[Features, tuple[int, ...]]:
        self._require_networks()
        arrays, batch_shape = self._observations.checked(observations)
        return self._observations.forward(self._upload(arrays)), batch_shape

    def _require_networks(self) -> None:
        if not self._is_built:
            raise RuntimeError("This agent has no networks yet. Call fit_online() or fit() first.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy's parameters are no longer views of its flat weights.
        vars(self).update(state)
        self._recipe = recipe_in(state)
        vars(self).pop("recipe", None)
        if self._is_built:
            self._adopt_model(self._model)

    def __getstate__(self) -> dict[str, Any]:
        left_out = ("_weights", "_optimisers", "_compiled_losses", "_recipe", "replay")
        kept = {name: value for name, value in vars(self).items() if name not in left_out}
        return kept | {"recipe": self.recipe}


def target_of(network: nn.Module) -> Any:
    return copy.deepcopy(network).requires_grad_(False)
