import ast
import importlib
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
    if 'backend="ray"' not in code  # those run with the other tests of Ray
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert re.search(rf"^#+ {anchor.replace('-', '.')}$", target.read_text(), re.I | re.M)


def test_the_reference_is_the_public_surface():
    reference = runpy.run_path(ROOT / "docs" / "reference.py")
    assert reference["PAGE"].read_text() == reference["page"](), "run make format"
    package = ROOT / "python"
    files = [path.relative_to(package).with_suffix("").parts for path in package.rglob("*.py")]
    modules = {".".join(parts).removesuffix(".__init__") for parts in files}
    assert {name for name in modules if "._" not in name} == reference["MODULES"].keys()
    for name in reference["MODULES"]:
        module = importlib.import_module(name)
        public = {each for each in vars(module) if each[0] != "_"}
        assert {each for each in public if f"{name}.{each}" not in modules} <= set(module.__all__)


LAYERS = [
    "_backends",
    "_make",
    "wrappers",
    "adapters",
    "replay",
    "_driver",
    "learn",
    "_bench",
    "_cli",
]


def test_imports_point_one_way():
    def layer_of(name):
        return next((place for place, each in enumerate(LAYERS) if name.startswith(each)), -1)

    package = ROOT / "python" / "envbatch"
    for path in package.rglob("*.py"):
        if (own := layer_of(path.relative_to(package).parts[0])) < 0:
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("envbatch."):
                assert layer_of(node.module.split(".")[1]) <= own, f"{path} imports {node.module}"
