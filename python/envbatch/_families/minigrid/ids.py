"""The ids of MiniGrid that are native, for use before the package has been imported."""

from envbatch._families.minigrid import package

_CROSSINGS = "S9N1 S9N2 S9N3 S11N5"
_MAZES = "2Dlhb 1Q 2Q Full"
# How each id begins, and its endings.
_VERSION_0 = {
    "Empty-": "5x5 6x6 8x8 16x16 Random-5x5 Random-6x6",
    "DoorKey-": "5x5 6x6 8x8 16x16",
    "DistShift": "1 2",
    "LavaCrossing": _CROSSINGS,
    "SimpleCrossing": _CROSSINGS,
    "LavaGap": "S5 S6 S7",
    "Dynamic-Obstacles-": "5x5 6x6 8x8 16x16 Random-5x5 Random-6x6",
    "Fetch-": "5x5-N2 6x6-N2 8x8-N3",
    "GoToDoor-": "5x5 6x6 8x8",
    "KeyCorridor": "S3R1 S3R2 S3R3 S4R3 S5R3 S6R3",
    "Memory": "S7 S9 S11 S13 S13Random S17Random",
    "MultiRoom-": "N2-S4 N4-S5 N6",
    "ObstructedMaze-": f"1Dl 1Dlh 1Dlhb 2Dl 2Dlh {_MAZES}",
    "RedBlueDoors-": "6x6 8x8",
    "": "FourRooms LockedRoom Playground Unlock UnlockPickup BlockedUnlockPickup",
}
_VERSION_1 = {"ObstructedMaze-": _MAZES, "MultiRoom-": "N4-S5"}
_WITH_TARGETS = {"GoToObject-": "6x6-N2 8x8-N2", "PutNear-": "6x6-N2 8x8-N3"}


def _ids(names: dict[str, str], version: int) -> list[str]:
    return [f"MiniGrid-{start}{end}-v{version}" for start in names for end in names[start].split()]


def installed(env_id: str) -> str:
    """The id that has taken this one's place, if the installed release has retired it."""
    is_retired = package.follows_targets() and env_id in _ids(_WITH_TARGETS, 0)
    return f"{env_id[:-1]}1" if is_retired else env_id


OF_RELEASE_3_3 = [*_ids(_VERSION_0 | _WITH_TARGETS, 0), *_ids(_VERSION_1, 1)]
IDS = [*map(installed, OF_RELEASE_3_3)]
if package.release() >= (3, 4):
    IDS += _ids({"MazeS": "9 11 15", "MazeLavaS": "9 11 15"}, 0)
    IDS += _ids({"ObstructedMaze-": "2Q"}, 2)
