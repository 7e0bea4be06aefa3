"""Toy text. All but Blackjack run on the transition tables that Gymnasium publishes as `P`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

from envbatch._backends.native.rows import Attribute, Row, Tables, flag, integer, number
from envbatch._support.inputs import whole_number

_PACKAGE = "gymnasium.envs.toy_text"
_BRANCHES = 3
_HAND_SIZE = 24
_SUITS = ["C", "D", "H", "S"]
_RANKS = ["A", *map(str, range(2, 11)), "J", "Q", "K"]

_STEPPED_BY = ("P", "initial_state_distrib")
_TABLE_SOURCES = (*_STEPPED_BY, "desc")
_POSITION = (
    integer("s", "state"),
    Attribute(
        "lastaction",
        ("last_action",),
        lambda action: None if action < 0 else action,
        lambda action: [-1 if action is None else whole_number("an action", action, 0)],
    ),
)


def _decision_tables(reference_envs: Sequence[Any]) -> Tables:
    states, actions = len(reference_envs[0].P), len(reference_envs[0].P[0])
    # Branches that a move does not have keep a probability of 0.
    transitions = np.zeros((len(reference_envs), states, actions, _BRANCHES, 4))
    for table, env in zip(transitions, reference_envs, strict=True):
        for state, moves in env.P.items():
            for action, branches in moves.items():
                table[state, action, : len(branches)] = branches
    return {
        "shape": np.array(transitions.shape[:3], np.float64),
        "starts": np.array([env.initial_state_distrib for env in reference_envs]),
        "transitions": transitions,
    }


def _usual_reward(env: Any, reward: Any) -> Any:
    rewards = (branch[2] for moves in env.P.values() for each in moves.values() for branch in each)
    return next((each for each in rewards if not isinstance(each, int)), reward)


def _taxi_tables(reference_envs: Sequence[Any]) -> Tables:
    masks = [reference_envs[0].action_mask(state) for state in range(len(reference_envs[0].P))]
    return {**_decision_tables(reference_envs), "action_masks": np.array(masks, np.float64)}


def _lake_maker(arguments: Mapping[str, Any]) -> Callable[[], dict[str, Any]] | None:
    if arguments.get("desc") is None and arguments.get("map_name", "4x4") is None:
        return lambda: {"desc": generate_random_map()}
    return None


def _hand(name: str) -> Attribute:
    def padded(cards: Sequence[int]) -> list[list[int]]:
        if len(cards) >= _HAND_SIZE:
            raise ValueError(f"a hand has at most {_HAND_SIZE - 1} cards")
        values = [whole_number("a card", card, 1, 10) for card in cards]
        return [values + [0] * (_HAND_SIZE - len(values))]

    return Attribute(name, (name,), lambda cards: [card for card in cards if card], padded, ndim=1)


def _label(name: str, field: str, labels: list[str]) -> Attribute:
    return Attribute(name, (field,), labels.__getitem__, lambda label: [labels.index(label)])


ROWS = (
    Row(
        f"{_PACKAGE}.frozen_lake:FrozenLakeEnv",
        "grid_walk",
        arguments=("desc", "map_name", "is_slippery", "success_rate", "reward_schedule"),
        state=_POSITION,
        fixed=_TABLE_SOURCES,
        stepped_by=_STEPPED_BY,
        usual_reward=_usual_reward,
        tables=_decision_tables,
        map_maker=_lake_maker,
    ),
    Row(
        f"{_PACKAGE}.cliffwalking:CliffWalkingEnv",
        "grid_walk",
        arguments=("is_slippery",),
        state=_POSITION,
        fixed=_TABLE_SOURCES,
        stepped_by=_STEPPED_BY,
        usual_reward=_usual_reward,
        tables=_decision_tables,
    ),
    Row(
        f"{_PACKAGE}.taxi:TaxiEnv",
        "taxi",
        arguments=("is_rainy", "rainy_probability", "fickle_passenger", "fickle_probability"),
        constants=(flag("fickle_passenger"), number("fickle_probability")),
        state=(
            *_POSITION,
            flag("fickle_step", "will_change_mind"),
            integer("taxi_orientation", "orientation"),
        ),
        fixed=(*_TABLE_SOURCES, "locs"),
        stepped_by=_STEPPED_BY,
        usual_reward=_usual_reward,
        tables=_taxi_tables,
    ),
    Row(
        f"{_PACKAGE}.blackjack:BlackjackEnv",
        "blackjack",
        arguments=("natural", "sab"),
        constants=(flag("natural", "natural_pays_more"), flag("sab", "natural_always_wins")),
        state=(
            _hand("player"),
            _hand("dealer"),
            _label("dealer_top_card_suit", "suit", _SUITS),
            _label("dealer_top_card_value_str", "rank", _RANKS),
        ),
    ),
)
