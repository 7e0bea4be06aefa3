"""The ids of MiniGrid 3.3 that are native, for use before the package has been imported."""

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
    "GoToObject-": "6x6-N2 8x8-N2",
    "KeyCorridor": "S3R1 S3R2 S3R3 S4R3 S5R3 S6R3",
    "Memory": "S7 S9 S11 S13 S13Random S17Random",
    "MultiRoom-": "N2-S4 N4-S5 N6",
    "ObstructedMaze-": f"1Dl 1Dlh 1Dlhb 2Dl 2Dlh {_MAZES}",
    "PutNear-": "6x6-N2 8x8-N3",
    "RedBlueDoors-": "6x6 8x8",
    "": "FourRooms LockedRoom Playground Unlock UnlockPickup BlockedUnlockPickup",
}
_VERSION_1 = {"ObstructedMaze-": _MAZES, "MultiRoom-": "N4-S5"}

IDS = [
    f"MiniGrid-{start}{ending}-v{version}"
    for version, names in enumerate([_VERSION_0, _VERSION_1])
    for start, endings in names.items()
    for ending in endings.split()
]
