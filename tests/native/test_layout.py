"""C++ includes point one way, so that a simulator knows no task and the core knows no family."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent / "csrc"
# What each folder may include besides itself. A simulator or a family is a folder of its own.
BELOW = {
    "core": (),
    "transforms": ("core",),
    "replay": ("core",),
    "sim": ("core",),
    "single": ("core", "transforms"),
    "families": ("core", "transforms", "sim", "single/layer.hpp", "single/wrappers.hpp"),
    "bindings": ("core", "transforms", "replay", "single", "families/catalog.hpp"),
}


def includes():
    for source in sorted(ROOT.rglob("*.?pp")):
        for name in re.findall(r'#include ["<](\w+/.*)[">]', source.read_text()):
            yield source.relative_to(ROOT), name


def allowed(source):
    top, second, *_ = source.parts
    if (top, second) == ("sim", "mujoco"):  # it lends MuJoCo's arrays to our own engine
        return ("sim/mujoco/", "sim/rigid/", *BELOW[top])
    if top in ("sim", "families") and len(source.parts) > 2:
        return (f"{top}/{second}/", *BELOW[top])
    if (top, second) == ("bindings", "families"):
        return (top, f"families/{source.stem}/", "sim", *BELOW[top])
    return ("families/catalog.hpp" if top == "families" else top, *BELOW[top])


def test_includes_point_one_way():
    ours = [(source, name) for source, name in includes() if name.startswith(tuple(BELOW))]
    assert len(ours) > 100
    assert [each for each in ours if not each[1].startswith(allowed(each[0]))] == []


def test_only_the_bindings_know_pybind11():
    assert {source.parts[0] for source, name in includes() if "pybind11" in name} == {"bindings"}
