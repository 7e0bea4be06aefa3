"""The options of EnvPool's MuJoCo tasks, and their defaults."""

from typing import Any, NamedTuple


class Defaults(NamedTuple):
    # The number that EnvPool gives the version before v4.
    oldest: int
    of_v4: dict[str, Any]
    changed_in_v5: dict[str, Any]


def _options(
    model: str, frame_skip: int, threshold: float | None = None, steps: int = 1000, **own: Any
) -> dict[str, Any]:
    return {
        "max_episode_steps": steps,
        **({} if threshold is None else {"reward_threshold": threshold}),
        "frame_skip": frame_skip,
        "frame_stack": 1,
        "post_constraint": False,
        "xml_file": f"{model}.xml",
        "gymnasium_v5_render_camera": False,
        **own,
    }


def _between(name: str, lowest: float, highest: float) -> dict[str, Any]:
    return {f"{name}_min": lowest, f"{name}_max": highest}


def _runs(control: float, noise: float, forward: float = 1.0) -> dict[str, Any]:
    return {
        "exclude_current_positions_from_observation": True,
        "forward_reward_weight": forward,
        "ctrl_cost_weight": control,
        "reset_noise_scale": noise,
    }


def _can_fall(reward: float = 1.0) -> dict[str, Any]:
    return {
        "terminate_when_unhealthy": True,
        "legacy_healthy_reward": True,
        "healthy_reward": reward,
    }


_HUMAN: dict[str, Any] = {
    "exclude_worldbody_observations": False,
    "exclude_root_actuator_forces": False,
    "contact_cost_weight": 5e-7,
    "contact_cost_max": 10.0,
}
_HUMAN_V5 = {"exclude_worldbody_observations": True, "exclude_root_actuator_forces": True}
_CAN_FALL_V5 = {"legacy_healthy_reward": False}
IN_EVERY_V5 = {"post_constraint": True, "gymnasium_v5_render_camera": True}

DEFAULTS = {
    "Ant": Defaults(
        3,
        _options("ant", 5, 6000.0, use_contact_force=False, exclude_worldbody_contact_forces=False)
        | _runs(control=0.5, noise=0.1)
        | _can_fall()
        | _between("healthy_z", 0.2, 1.0)
        | _between("contact_force", -1.0, 1.0)
        | {"contact_cost_weight": 5e-4},
        _CAN_FALL_V5 | {"use_contact_force": True, "exclude_worldbody_contact_forces": True},
    ),
    "HalfCheetah": Defaults(
        3, _options("half_cheetah", 5, 4800.0) | _runs(control=0.1, noise=0.1), {}
    ),
    "Hopper": Defaults(
        3,
        _options("hopper", 4, 6000.0, healthy_z_min=0.7)
        | _runs(control=1e-3, noise=5e-3)
        | _can_fall()
        | _between("velocity", -10.0, 10.0)
        | _between("healthy_state", -100.0, 100.0)
        | _between("healthy_angle", -0.2, 0.2),
        _CAN_FALL_V5,
    ),
    "Humanoid": Defaults(
        3,
        _options("humanoid", 5, use_contact_force=False, **_HUMAN)
        | _runs(control=0.1, noise=0.01, forward=1.25)
        | _can_fall(reward=5.0)
        | _between("healthy_z", 1.0, 2.0),
        _CAN_FALL_V5 | _HUMAN_V5 | {"use_contact_force": True},
    ),
    "HumanoidStandup": Defaults(
        2,
        _options("humanoidstandup", 5, healthy_reward=1.0, **_HUMAN)
        | _runs(control=0.1, noise=0.01),
        _HUMAN_V5,
    ),
    "InvertedDoublePendulum": Defaults(
        2,
        _options("inverted_double_pendulum", 5, 9100.0, healthy_reward=10.0, healthy_z_max=1.0)
        | _between("observation", -10.0, 10.0)
        | {"reward_if_not_terminated": False, "constraint_obs_dim": 3, "reset_noise_scale": 0.1},
        {"reward_if_not_terminated": True, "constraint_obs_dim": 1},
    ),
    "InvertedPendulum": Defaults(
        2,
        _options("inverted_pendulum", 2, 950.0, healthy_reward=1.0, reset_noise_scale=0.01)
        | _between("healthy_z", -0.2, 0.2)
        | {"reward_if_not_terminated": False},
        {"reward_if_not_terminated": True},
    ),
    "Pusher": Defaults(
        2,
        _options("pusher", 5, 0.0, steps=100, reward_after_step=False, weighted_reward_info=False)
        | {"ctrl_cost_weight": 0.1, "dist_cost_weight": 1.0, "near_cost_weight": 0.5}
        | _between("cylinder_x", -0.3, 0.0)
        | _between("cylinder_y", -0.2, 0.2)
        | {"cylinder_dist_min": 0.17, "reset_qvel_scale": 5e-3},
        {"xml_file": "pusher_v5.xml", "reward_after_step": True, "weighted_reward_info": True},
    ),
    "Reacher": Defaults(
        2,
        _options("reacher", 2, -3.75, steps=50, ctrl_cost_weight=1.0, dist_cost_weight=1.0)
        | {"reward_after_step": False, "obs_include_z_distance": True}
        | {"reset_qpos_scale": 0.1, "reset_qvel_scale": 5e-3, "reset_goal_scale": 0.2},
        {"reward_after_step": True, "obs_include_z_distance": False},
    ),
    "Swimmer": Defaults(3, _options("swimmer", 4, 360.0) | _runs(control=1e-4, noise=0.1), {}),
    "Walker2d": Defaults(
        3,
        _options("walker2d", 4)
        | _runs(control=1e-3, noise=5e-3)
        | _can_fall()
        | _between("velocity", -10.0, 10.0)
        | _between("healthy_z", 0.8, 2.0)
        | _between("healthy_angle", -1.0, 1.0),
        _CAN_FALL_V5 | {"xml_file": "walker2d_v5.xml"},
    ),
}
