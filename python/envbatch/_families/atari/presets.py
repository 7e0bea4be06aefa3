"""Atari's arguments with their defaults, and the presets, which are other defaults for them."""

from typing import Any

Arguments = dict[str, Any]

# The plain env. An id's own arguments come on top of these, and a preset's on top of those.
DEFAULTS: Arguments = {
    "game": None,
    "mode": None,
    "difficulty": None,
    "repeat_action_probability": 0.25,
    "full_action_space": False,
    "continuous": False,
    "continuous_action_threshold": 0.5,
    "max_num_frames_per_episode": None,
    "frameskip": 4,
    "noop_max": 0,
    "use_fire_reset": False,
    "episodic_life": False,
    "life_loss_info": False,
    "reward_clipping": False,
    "obs_type": None,
    "grayscale": False,
    "maxpool": False,
    "img_height": None,
    "img_width": None,
    "interpolation": "area",
    "stack_num": None,
    "stack_padding": "reset",
    "layout": "stacked",
    "normalization": None,
    "score_info": None,
    "ram_info": False,
    "render_mode": None,
    "sound_obs": False,
    "thread_affinity_offset": -1,
}

_USUAL: Arguments = {
    "frameskip": 4,
    "noop_max": 30,
    "grayscale": True,
    "maxpool": True,
    "img_height": 84,
    "img_width": 84,
}
_HALF_AN_HOUR: Arguments = {"max_num_frames_per_episode": 108_000}
_LIFE_BY_LIFE: Arguments = {
    "use_fire_reset": True,
    "episodic_life": True,
    "layout": "channels_last",
}

# In the order of Library in csrc/families/atari/conventions.hpp, which has what no argument sets.
PRESETS: dict[str, Arguments] = {
    "raw": {},
    "ale": {
        **_USUAL,
        "use_fire_reset": True,
        "reward_clipping": True,
        "stack_num": 4,
        "stack_padding": "zero",
    },
    "gymnasium": {**_USUAL, "stack_num": 4},
    "deepmind": {**_USUAL, **_LIFE_BY_LIFE, "reward_clipping": True},
    "rllib": {
        **_USUAL,
        **_HALF_AN_HOUR,
        **_LIFE_BY_LIFE,
        "img_height": 64,
        "img_width": 64,
        "normalization": "signed",
    },
    "dreamer": {
        **_USUAL,
        **_HALF_AN_HOUR,
        "repeat_action_probability": 0.25,
        "full_action_space": True,
        "img_height": 96,
        "img_width": 96,
        "interpolation": "bilinear",
        "layout": "channels_last",
    },
    "envpool": {
        **_USUAL,
        **_HALF_AN_HOUR,
        "repeat_action_probability": 0.0,
        "use_fire_reset": True,
        "stack_num": 4,
        "layout": "channels_first",
    },
}

# ale-py's vector env has other defaults than its plain one, for an id that leaves these out.
VECTOR_DEFAULTS: Arguments = {**_HALF_AN_HOUR, "repeat_action_probability": 0.0}
