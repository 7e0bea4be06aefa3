"""Imports point one way."""

import ast
import fnmatch
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "python" / "envbatch"
# From the bottom up. Each imports only from its own line and those above it here.
LAYERS = [
    "_core _extras _files _hardware _inputs _locks _pickling _space_json _step _trees _uploads",
    "_ids _envs",
    "_backends",
    "_request _make* _registry _compare* _inspect",
    "wrappers",
    "adapters",
    "replay _policy",
    "_driver",
    "learn",
    "_bench",
    "_cli __init__ __main__",
]


def layer_of(module):
    top = module.split(".")[0]
    [layer] = [
        number
        for number, patterns in enumerate(LAYERS)
        if any(fnmatch.fnmatch(top, pattern) for pattern in patterns.split())
    ]
    return layer


def imports_by_module():
    trees = {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(
            ".__init__"
        ): ast.parse(path.read_text())
        for path in PACKAGE.rglob("*.py*")
        if path.suffix in (".py", ".pyi")
    }

    def imported(node):
        if isinstance(node, ast.Import):
            return [each.name for each in node.names]
        if not isinstance(node, ast.ImportFrom):
            return []
        names = (f"{node.module}.{each.name}" for each in node.names)
        return [name if name.removeprefix("envbatch.") in trees else node.module for name in names]

    return {
        module: {
            name.removeprefix("envbatch").lstrip(".") or "__init__"
            for node in ast.walk(tree)
            for name in imported(node)
            if name.split(".")[0] == "envbatch"
        }
        for module, tree in trees.items()
    }


def test_no_module_imports_from_a_higher_layer():
    upward = [
        (module, name)
        for module, names in imports_by_module().items()
        for name in names
        if layer_of(name) > layer_of(module)
    ]
    assert not upward


def test_no_imports_form_a_circle():
    imports = imports_by_module()
    assert set(graphlib.TopologicalSorter(imports).static_order()) == imports.keys()


def test_workers_and_ray_share_only_the_remote_folder():
    for module, names in imports_by_module().items():
        if module.startswith(("_backends.cluster", "_backends.remote")):
            assert not [name for name in names if name.startswith("_backends.process")]
