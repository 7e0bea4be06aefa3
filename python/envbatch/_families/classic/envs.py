"""Classic control."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.rows import Attribute, Row, flag, number, numbers, reals, vector

_PACKAGE = "gymnasium.envs.classic_control"
_VALLEY = numbers("max_speed", "min_position", "max_position", "goal_position", "goal_velocity")


def _between(low: float, high: float) -> list[tuple[float, float]]:
    return [(low, high)]


def _car_state(position: float, velocity: float, is_float32: float) -> NDArray[Any]:
    return np.array([position, velocity], np.float32 if is_float32 else np.float64)


ROWS = (
    Row(
        f"{_PACKAGE}.cartpole:CartPoleEnv",
        "cartpole",
        arguments=("sutton_barto_reward",),
        constants=(
            *numbers("gravity", "masspole", "total_mass", "length", "polemass_length"),
            *numbers("force_mag", "tau", "x_threshold", "theta_threshold_radians"),
            flag("_sutton_barto_reward", "sutton_barto_reward"),
            Attribute(
                "kinematics_integrator",
                ("semi_implicit",),
                lambda semi_implicit: "semi-implicit" if semi_implicit else "euler",
                lambda name: [name != "euler"],
            ),
        ),
        state=(vector("state", "x", "x_dot", "theta", "theta_dot"),),
        after_the_end=("steps_beyond_terminated",),
        start_ranges=_between,
    ),
    Row(
        f"{_PACKAGE}.pendulum:PendulumEnv",
        "pendulum",
        arguments=("g",),
        constants=numbers("g", "m", "l", "dt", "max_speed", "max_torque"),
        state=(
            vector("state", "theta", "theta_dot"),
            Attribute(
                "last_u",
                ("last_torque",),
                lambda torque: None if math.isnan(torque) else np.float32(torque),
                lambda torque: [math.nan if torque is None else float(torque)],
            ),
        ),
        start_ranges=lambda x_init, y_init: [(-x_init, x_init), (-y_init, y_init)],
    ),
    Row(
        f"{_PACKAGE}.acrobot:AcrobotEnv",
        "acrobot",
        constants=(
            *numbers("dt", "torque_noise_max"),
            number("LINK_MASS_1", "mass1"),
            number("LINK_MASS_2", "mass2"),
            number("LINK_LENGTH_1", "length1"),
            number("LINK_COM_POS_1", "centre1"),
            number("LINK_COM_POS_2", "centre2"),
            number("LINK_MOI", "inertia"),
            number("MAX_VEL_1", "max_speed1"),
            number("MAX_VEL_2", "max_speed2"),
            vector("AVAIL_TORQUE", "torque0", "torque1", "torque2", collect=list),
            Attribute(
                "book_or_nips",
                ("nips",),
                lambda nips: "nips" if nips else "book",
                lambda source: [source == "nips"],
            ),
        ),
        state=(vector("state", "theta1", "theta2", "theta1_dot", "theta2_dot"),),
        start_ranges=_between,
    ),
    Row(
        f"{_PACKAGE}.mountain_car:MountainCarEnv",
        "mountain_car",
        arguments=("goal_velocity",),
        constants=(*_VALLEY, *numbers("force", "gravity")),
        state=(vector("state", "position", "velocity"),),
        start_ranges=_between,
    ),
    Row(
        f"{_PACKAGE}.continuous_mountain_car:Continuous_MountainCarEnv",
        "continuous_mountain_car",
        arguments=("goal_velocity",),
        constants=(*_VALLEY, *numbers("power", "min_action", "max_action")),
        state=(
            Attribute(
                "state",
                ("position", "velocity", "is_float32"),
                _car_state,
                lambda state: [*reals(state, 2), np.asarray(state).dtype == np.float32],
                ndim=1,
            ),
        ),
        start_ranges=_between,
    ),
)
