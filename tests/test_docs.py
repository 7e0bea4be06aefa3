import doctest
import importlib
import inspect
import re
import runpy
from pathlib import Path

import pytest
from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.mujoco.vector_env import MujocoVectorEnv
from envbatch._vector.contract import PoolVectorEnv

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The slow one trains an agent to the end.
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{index}", marks=[pytest.mark.slow] * ("300_000" in code))
    for page in PAGES
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
    if 'backend="ray"' not in code and "to_jax" not in code  # those run with Ray's and JAX's tests
]


@pytest.mark.thorough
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


def public_classes():
    reference = runpy.run_path(ROOT / "docs" / "reference.py")
    modules = map(importlib.import_module, reference["MODULES"])
    named = [getattr(each, name) for each in modules for name in reference["public_names"](each)]
    returned = [PoolVectorEnv, NativeVectorEnv, MujocoVectorEnv]
    return [
        each
        for each in dict.fromkeys(named + returned)
        if callable(each) and each.__module__.startswith("envbatch") and each.__name__ != "to_jax"
    ]


@pytest.mark.parametrize("public", public_classes(), ids=lambda public: public.__name__)
def test_a_docstring_has_an_example_that_runs(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert not results.failed
    assert results.attempted or not inspect.isclass(public) or issubclass(public, Exception)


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
