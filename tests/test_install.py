"""Each way of installing gives a working library and command outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

ROOT = Path(__file__).parent.parent
PLAY = """
import hashlib, envbatch
for env_id in ("CartPole-v1", "ALE/Pong-v5"):
    envs = envbatch.make_vec(env_id, 8)
    seen = [envs.reset(seed=0)[0], *(envs.step([step % 2] * 8)[0] for step in range(50))]
    assert len({each.tobytes() for each in seen}) > 40
    print(hashlib.sha256(b"".join(each.tobytes() for each in seen)).hexdigest())
"""
PINPAD = """
import envbatch
envbatch.register_native("PinPad-v0", "pinpad.so", max_episode_steps=100)
pictures = []
for backend in ("auto", "process"):
    envs = envbatch.make_vec("PinPad-v0", 4, backend=backend)
    envs.reset(seed=0)
    pictures.append(envs.step([1, 2, 3, 4])[0])
    print(envs.backend)
print((pictures[0] == pictures[1]).all() and pictures[0].std() > 10)
"""


def run(*command, cwd):
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def assert_installs(folder, *requirements):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    scripts = folder / "venv" / "bin"
    simulators = [f"{name}=={version(name)}" for name in ("ale-py", "mujoco", "imageio")]
    run(scripts / "pip", "install", *requirements, *simulators, cwd=folder)
    assert run(scripts / "python", "-c", PLAY, cwd=folder) == run(
        sys.executable, "-c", PLAY, cwd=folder
    )
    for env_id in ("MountainCarContinuous-v0", "Taxi-v4", "Swimmer-v5"):
        assert "results match" in run(scripts / "envbatch", "check", env_id, cwd=folder)

    include = run(
        scripts / "python", "-c", "import envbatch; print(envbatch.get_include())", cwd=folder
    ).strip()
    assert Path(include).is_relative_to(folder)
    source = ROOT / "examples" / "pinpad.c"
    run("cc", "-O2", "-shared", "-fPIC", f"-I{include}", source, "-o", "pinpad.so", cwd=folder)
    assert run(scripts / "python", "-c", PINPAD, cwd=folder).split() == [
        "native",
        "process",
        "True",
    ]


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The source archive, and a wheel built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)
    [plain] = folder.glob("*.whl")
    path = f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"
    run("env", path, "auditwheel", "repair", "--wheel-dir", folder, plain, cwd=ROOT)
    plain.unlink()
    return folder


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    "versions",
    [[], ["numpy==2.0.*", "gymnasium==1.3.*", "rich==13.0.*", "tyro==0.9.1"]],
    ids=["newest", "oldest"],
)
def test_the_wheel_passes_the_tests_under_any_supported_versions(dist, tmp_path, versions):
    if versions and sys.version_info >= (3, 13):
        pytest.skip("NumPy 2.0 has no wheel for this Python")
    [wheel] = dist.glob("*manylinux*.whl")
    assert {"envbatch/py.typed", "envbatch/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    assert_installs(tmp_path, wheel, *versions)

    # The test tools and the frameworks are borrowed from here, and come after its own packages.
    [packages] = tmp_path.glob("venv/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "venv" / "bin" / "python"
    where = run(python, "-c", "import envbatch; print(envbatch._core.__file__)", cwd=tmp_path)
    assert Path(where).is_relative_to(packages)
    without_builds = [f"--ignore={ROOT / 'tests' / 'native'}", "-p", "no:cacheprovider"]
    quick = "-q", "-k", "not thorough"
    run(python, "-m", "pytest", *quick, ROOT / "tests", *without_builds, cwd=tmp_path)


@pytest.mark.parametrize("versions", [["mujoco==3.4.0"], ["mujoco==3.3.0", "gymnasium==1.3.*"]])
def test_mujoco_of_a_year_before_and_the_oldest_supported(dist, tmp_path, versions):
    [wheel] = dist.glob("*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    scripts, tools = tmp_path / "venv" / "bin", ["pytest", "pytest-timeout", "hypothesis"]
    run(scripts / "pip", "install", f"{wheel}[mujoco]", *versions, *tools, cwd=tmp_path)
    tests = ROOT / "tests" / "mujoco_tasks"
    assert " passed" in run(scripts / "pytest", "-p", "no:cacheprovider", tests, cwd=tmp_path)


def test_the_source_archive(dist, tmp_path):
    [archive] = dist.glob("*.tar.gz")
    with tarfile.open(archive) as contents:
        assert not [name for name in contents.getnames() if ".venv" in name or "/build/" in name]
    assert_installs(tmp_path, archive)


def test_the_last_commit(tmp_path):
    assert_installs(tmp_path, f"git+{ROOT.as_uri()}")


@pytest.mark.timeout(3600)
def test_the_readmes_commands_in_a_clean_clone(tmp_path):
    run("git", "clone", ROOT, "clone", cwd=tmp_path)
    make = ["env", f"PIP_CACHE_DIR={tmp_path / 'cache'}", "make"]
    assert "results match" in run(*make, "run", cwd=tmp_path / "clone")
    installed = run(".venv/bin/pip", "list", "--format=freeze", cwd=tmp_path / "clone").lower()
    assert not re.search(r"^(ray|d3rlpy|ruff|mypy|pytest)==", installed, re.M)
    assert shutil.which("nvidia-smi") or "nvidia" not in installed
    assert " passed" in run(*make, "test", "VENV=build/for-tests", cwd=tmp_path / "clone")
