"""What the Atari tests share."""

import ale_py
import gymnasium
import numpy as np
import pytest
from envbatch._tools.check.compare import SideBySide

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

V5_IDS = sorted(name for name in gymnasium.registry if name.startswith("ALE/"))
ID_OF_GAME = {gymnasium.spec(name).kwargs["game"]: name for name in V5_IDS}
PRESETS = ["raw", "ale", "gymnasium", "deepmind", "rllib", "dreamer", "envpool"]

# A life lasts about 25 steps if every action is FIRE, and there are five.
BREAKOUT = "ALE/Breakout-v5"
FIRE = 1
PONG = "ALE/Pong-v5"
# One for each type of cartridge, and one whose frames are cut off.
CARTRIDGES = ["Pong", "Seaquest", "MsPacman", "ElevatorAction", "RoadRunner", "Klax"]
CARTRIDGES += ["MontezumaRevenge", "Robotank", "Pitfall2", "Qbert"]


def quick_only(chosen, cases):
    """The cases of a test, of which all but the chosen are left to `make test-atari`."""
    return [
        pytest.param(case, marks=() if case in chosen else pytest.mark.marathon) for case in cases
    ]


class BesideLibrary(SideBySide):
    """Passes over what only we report: scores, and the infos that a library loses at a reset."""

    def compare(self, where, ours, reference):
        if where == "metadata":
            return
        if isinstance(ours, dict):
            ours = {key: value for key, value in ours.items() if key in reference}
            for key in ("lives", "frame_number", "episode_frame_number"):
                if f"_{key}" in reference:
                    ours[key] = ours[key] * reference[f"_{key}"]
                    ours[f"_{key}"] = ours[f"_{key}"] & reference[f"_{key}"]
        super().compare(where, ours, reference)


def write_ram(pair, writes):
    """Makes the same writes, by index, on both sides of a pair with one plain env."""
    ram = np.array(pair.ours.get_attr("ram")[0])
    for index, value in writes.items():
        ram[index] = value
        pair.reference.envs[0].unwrapped.ale.setRAM(index, value)
    pair.ours.set_attr("ram", ram)
