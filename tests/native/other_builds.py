"""Other builds of the extension, each with a Python that loads it. They last, under build/."""

import compileall
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pybind11
import pytest
from programs import HERE, ROOT, build, require, run

ARM = ROOT / "build" / "arm-python"
DEBIAN_PACKAGES = ["python3-minimal", "libpython3-dev", "libstdc++6"]
# Each in the version that is installed here, so that both sides read the same models and ROMs.
# Box2D has no wheel for Linux on Arm.
WHEELS = """
    numpy gymnasium cloudpickle rich tyro ale-py mujoco imageio packaging minigrid pygame-ce
    opencv-python-headless pillow bsuite crafter dm-control shimmy pytest pytest-timeout hypothesis
    safetensors tensorboard filelock fsspec jinja2 networkx sympy
"""
# Its Arm build needs no CUDA. pip would look for x86's CUDA libraries all the same, so what it does
# need is listed above.
TORCH = "torch==2.6.0"
# They are pure Python.
ONLY_AS_SOURCE = ("bsuite", "crafter")


@dataclass(frozen=True)
class Python:
    executable: Path
    objects: Path
    # For the tests' plugins.
    c_compiler: str

    @property
    def extension(self):
        [path] = self.objects.glob("_core*.so")
        return path

    def run(self, *arguments):
        """Gives what it printed. Its children load the same build."""
        hook = self.objects / "hook"
        hook.mkdir(exist_ok=True)
        shutil.copy(HERE / "sanitized.py", hook / "sitecustomize.py")
        # The package asks for its own version.
        record = hook / "envbatch.dist-info" / "METADATA"
        record.parent.mkdir(exist_ok=True)
        record.write_text(f"Name: envbatch\nVersion: {importlib.metadata.version('envbatch')}\n")
        environment = os.environ | {
            "SANITIZED_CORE": str(self.extension),
            "PLUGIN_CC": self.c_compiler,
            "PYTHONPATH": os.pathsep.join(map(str, [hook, ROOT / "python"])),
        }
        command = [self.executable, *arguments]
        done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def assert_same_bits(python, folder):
    import bits

    expected = bits.digests(folder)
    # Only an env's exact and default maths may come to the same.
    assert len(set(expected.values())) >= len(expected) - len(bits.FLOAT_IDS)
    found = json.loads(python.run(HERE / "bits.py", folder).splitlines()[-1])
    assert "generic" in found
    for instruction_set, digests in found.items():
        different = [name for name in expected if digests[name] != expected[name]]
        assert not different, f"on {instruction_set}, these differ: {different}"


def with_clang():
    require("clang++")
    probe = ["clang++", "-stdlib=libc++", "-fsyntax-only", "-xc++", "-"]
    if subprocess.run(probe, input=b"#include <cxxabi.h>", capture_output=True).returncode:
        pytest.skip("needs libc++-dev and libc++abi-dev")
    return _built(
        "clang",
        Path(sys.executable),
        "clang",
        CMAKE_CXX_COMPILER="clang++",
        CMAKE_CXX_FLAGS="-stdlib=libc++",
        # Debian's libc++ brings LLVM's unwinder. If that comes first, GCC's calls into it, and the
        # next exception in any other package is a crash.
        CMAKE_MODULE_LINKER_FLAGS="-lgcc_s",
    )


def on_arm():
    require("aarch64-linux-gnu-g++", "qemu-aarch64", "apt-get", "dpkg-deb")
    python = arm_python()
    return _built(
        "arm",
        python,
        "aarch64-linux-gnu-gcc",
        CMAKE_SYSTEM_NAME="Linux",
        CMAKE_SYSTEM_PROCESSOR="aarch64",
        CMAKE_CXX_COMPILER="aarch64-linux-gnu-g++",
        Python_INCLUDE_DIR=next(ARM.glob("root/usr/include/python3*")),
        # Debian keeps each processor's pyconfig.h apart from Python's other headers.
        CMAKE_CXX_FLAGS=f"-idirafter {ARM}/root/usr/include",
    )


def _built(name, python, c_compiler, **settings):
    settings |= {"Python_EXECUTABLE": python, "pybind11_DIR": pybind11.get_cmake_dir()}
    objects = build(f"{name}-extension", CMAKE_BUILD_TYPE="Release", **settings)
    return Python(python, objects, c_compiler)


def arm_python():
    """A virtual environment of Debian's arm64 Python. Nothing is installed in the system."""
    root, python, record = ARM / "root", ARM / "bin" / "python", ARM / "installed.txt"
    wheels = [f"{name}=={importlib.metadata.version(name)}" for name in WHEELS.split()]
    wanted = "\n".join([str(ARM), *DEBIAN_PACKAGES, *wheels, TORCH])
    if record.exists() and record.read_text() == wanted:
        return python
    shutil.rmtree(ARM, ignore_errors=True)
    _unpack_debian(root)
    (ARM / "pyvenv.cfg").write_text(f"home = {root}/usr/bin\n")
    # A script that passes for the interpreter, so that worker processes start under qemu too.
    python.parent.mkdir()
    python.write_text(
        f'#!/bin/sh\nexec qemu-aarch64 -L "{root}" -0 "$0" "{root}/usr/bin/python3" "$@"\n'
    )
    python.chmod(0o755)

    version = (root / "usr/bin/python3").resolve().name.removeprefix("python")
    glibc = int(subprocess.check_output([python, "-S", "-c", _GLIBC_MINOR]))
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    site = ARM / "lib" / f"python{version}" / "site-packages"
    pip, made = (sys.executable, "-m", "pip", "--quiet"), ARM / "wheels"
    from_source = [each for each in wheels if each.startswith(ONLY_AS_SOURCE)]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", made, *from_source)
    install = (
        *(*pip, "install", "--no-compile", "--no-warn-conflicts"),
        *("--target", site, "--find-links", made),
        *("--only-binary=:all:", "--python-version", version),
        *(f"--platform={tag}_aarch64" for tag in tags),
    )
    run(*install, *wheels)
    run(*install, "--no-deps", TORCH)
    if version == sysconfig.get_python_version():  # under qemu, compiling takes ten times as long
        compileall.compile_dir(ARM, quiet=2, rx=re.compile("/tests?/(?!.*arm-python)"), workers=0)
    record.write_text(wanted)
    return python


_GLIBC_MINOR = "import os; print(os.confstr('CS_GNU_LIBC_VERSION').split('.')[1])"


def _unpack_debian(root):
    state = ARM / "apt"
    for folder in (state / "lists/partial", state / "archives/partial", root):
        folder.mkdir(parents=True)
    (state / "status").touch()
    settings = {
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", *DEBIAN_PACKAGES)
    for package in state.glob("archives/*.deb"):
        run("dpkg-deb", "--extract", package, root)
    shutil.rmtree(state)
    if not (root / "lib").exists():  # from Debian 13, packages have only /usr/lib
        (root / "lib").symlink_to("usr/lib")
