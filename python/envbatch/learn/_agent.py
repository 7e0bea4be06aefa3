"""What all agents share: settings, networks built from spaces, predicting and saving."""

import copy
import dataclasses
import functools
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar, overload

import numpy as np
import torch
from gymnasium import Space
from numpy.typing import NDArray
from torch import Tensor, nn

from envbatch._make.ids import find_spec
from envbatch._recipe import KeepsRecipe, Recipe
from envbatch._support.inputs import as_array, whole_number
from envbatch._support.keys import known_keys
from envbatch._support.space_json import describe_space
from envbatch.learn import _agent_files
from envbatch.learn._defaults import defaults_for
from envbatch.learn._devices import find_device, upload
from envbatch.learn._masks import as_masks, require_an_option
from envbatch.learn._networks.optimiser import Optimiser, flatten_weights
from envbatch.learn._networks.parts import Part, make_part
from envbatch.learn._networks.scalers import Scaler
from envbatch.learn._networks.spaces import Actions, Features, Observations, into_space
from envbatch.learn._settings import CONFIG_VERSION, check_settings, recipe_in

_Self = TypeVar("_Self", bound="Agent")
_Function = TypeVar("_Function", bound=Callable[..., Any])
# None is a state too: that of an episode's start.
_NO_STATE: Any = object()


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
        learning_rate: The optimiser's step size.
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
    _TAKES_SEVERAL_CHOICES: ClassVar[bool] = False
    _TAKES_MASKS: ClassVar[bool] = False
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

    def initial_state(self, num_envs: int | None = None) -> NDArray[np.float32]:
        """The state at an episode's start, for one env or a batch. Without a memory it is empty."""
        self._require_networks()
        rows = () if num_envs is None else (whole_number("num_envs", num_envs, 0),)
        return np.zeros((*rows, self._state_size()), np.float32)

    @overload
    def predict(self, observations: Any, *, action_mask: Any = None) -> NDArray[Any]: ...

    @overload
    def predict(
        self, observations: Any, state: Any, episode_start: Any = None, *, action_mask: Any = None
    ) -> tuple[NDArray[Any], NDArray[np.float32]]: ...

    def predict(
        self,
        observations: Any,
        state: Any = _NO_STATE,
        episode_start: Any = None,
        *,
        action_mask: Any = None,
    ) -> Any:
        """The greedy action for one raw observation, or for each of a batch.

        Given a `state`, which is None at first, it returns the actions and the next state. The
        state is forgotten in the rows where `episode_start` is true. Only actions whose
        `action_mask` is true are chosen.
        """
        features, batch_shape = self._features_of(observations)
        before = self._state_from(state, episode_start, batch_shape)
        mask = self._mask_from(action_mask, batch_shape)
        with torch.no_grad():
            chosen, after = self._decide(features, before, mask)
            decoded = self._actions.decode(chosen).cpu().numpy()
        space = self._actions.space
        # Indexing with () makes a lone discrete action a scalar, which toy text needs to hash.
        actions = into_space(decoded, space).reshape((*batch_shape, *(space.shape or ())))[()]
        if state is _NO_STATE and episode_start is None:
            return actions
        if after is None:
            return actions, np.zeros((*batch_shape, 0), np.float32)
        return actions, after.cpu().numpy().reshape(*batch_shape, self._state_size())

    def predict_value(
        self,
        observations: Any,
        actions: Any = None,
        *,
        state: Any = _NO_STATE,
        episode_start: Any = None,
        action_mask: Any = None,
    ) -> NDArray[np.float32]:
        """The value of taking the actions, or the agent's own, in the units of scaled rewards.

        The keywords are those that `predict` would be given with these observations.
        """
        features, batch_shape = self._features_of(observations)
        before = self._state_from(state, episode_start, batch_shape)
        mask = None if action_mask is None else self._mask_from(action_mask, batch_shape)
        with torch.no_grad():
            if actions is not None:
                given = upload(self._actions.checked(actions, batch_shape), self._device)
                actions = self._actions.encode(given)
            values = self._judge(features, actions, before, mask)
            return values.cpu().numpy().reshape(batch_shape)[()]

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

    def _new_optimiser(self, network: nn.Module, weights: Tensor) -> Optimiser:
        raise NotImplementedError

    def _decide(
        self, features: Features, state: Tensor | None, mask: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """The greedy actions, and the next state if the agent has a memory."""
        raise NotImplementedError

    def _judge(
        self, features: Features, actions: Tensor | None, state: Tensor | None, mask: Tensor | None
    ) -> Tensor:
        raise NotImplementedError

    def _state_size(self) -> int:
        return 0

    def _is_masked(self) -> bool:
        """Whether it learns with the envs' action masks."""
        return False

    def _after_taking(self, state: NDArray[np.float32], actions: Any) -> NDArray[np.float32]:
        """The state that `predict` gave, had it chosen these actions."""
        return state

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
            self._require_fitting_actions()
            self._rewards: Scaler = make_part("reward_scaler", self.reward_scaler, ())
            self._networks = self._make_networks()
        scaling = {
            "observations": self._observations,
            "actions": self._actions,
            "rewards": self._rewards,
        }
        return nn.ModuleDict(scaling | self._networks)

    def _require_fitting_actions(self) -> None:
        actions, name = self._actions, type(self).__name__
        if actions.has_several_choices and not self._TAKES_SEVERAL_CHOICES:
            raise ValueError(
                f"{name} takes Discrete or bounded Box actions, not {actions.space}. Use PPO or "
                "Dreamer."
            )
        if self._is_masked() and not actions.counts:
            raise ValueError(f"masked=True is for discrete actions, not {actions.space}.")

    def _adopt_model(self, model: nn.ModuleDict) -> None:
        self._model = model.to(self._device)
        self._weights = {name: flatten_weights(each) for name, each in self._networks.items()}
        self._optimisers = {
            name: self._new_optimiser(each, self._weights[name])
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

    def _update_target(self, name: str, rate: float) -> None:
        """Moves a network's target part of the way to it."""
        self._weights[f"target_{name}"].lerp_(self._weights[name], rate)

    def _set_learning_rate(self, share_done: float) -> None:
        left = max(0, 1 - share_done * self.anneal)
        for name, optimiser in self._optimisers.items():
            optimiser.rate.fill_(self._full_learning_rate(name) * left)

    def _full_learning_rate(self, network: str) -> float:
        return self.learning_rate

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

    def _state_from(
        self, state: Any, episode_start: Any, batch_shape: tuple[int, ...]
    ) -> Tensor | None:
        shape = (*batch_shape, self._state_size())
        if (
            state is _NO_STATE
            and shape[-1]
            and (episode_start is None or not np.all(as_array(episode_start)))
        ):
            warnings.warn(
                "This agent has a memory, and without a state it takes each observation for the "
                "first of an episode. Use `actions, state = agent.predict(observations, state)`.",
                stacklevel=3,
            )
        is_given = state is not None and state is not _NO_STATE
        rows = as_array(state).astype(np.float32) if is_given else np.zeros(shape, np.float32)
        if rows.shape != shape:
            raise ValueError(
                f"The state for these observations has the shape {shape}, not {rows.shape}. Pass "
                "None at first, and then the one that predict returned."
            )
        if episode_start is not None:
            starts = as_array(episode_start)
            if starts.shape not in ((), batch_shape) or not np.isin(starts, (0, 1)).all():
                raise ValueError(
                    f"episode_start must be True, False or an array of them of shape {batch_shape}."
                )
            rows[starts.astype(bool)] = 0
        if not np.isfinite(rows).all():
            raise ValueError("The state is NaN or infinite.")
        return upload(rows.reshape(-1, shape[-1]), self._device) if shape[-1] else None

    def _mask_from(self, given: Any, batch_shape: tuple[int, ...]) -> Tensor | None:
        if given is None:
            if self._is_masked():
                warnings.warn(
                    "This agent learnt with action masks, and without action_mask it may choose "
                    "actions that it knows nothing of.",
                    stacklevel=3,
                )
            return None
        if not (self._TAKES_MASKS and self._actions.counts):
            raise TypeError("action_mask is for PPO and DQN, with discrete actions.")
        masks = as_masks(given, self._actions.counts, batch_shape)
        require_an_option(masks, self._actions.counts)
        return upload(masks, self._device)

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
