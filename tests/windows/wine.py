"""A real Windows CPython under Wine, with envbatch cross-built for it. All is kept in build/."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pybind11

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build" / "windows"
PYTHON, SITE, OBJECTS, OURS = (FOLDER / name for name in ("python", "site", "objects", "ours"))
TOOLS = {
    "wine": "Debian's wine and wine64",
    "x86_64-w64-mingw32-g++-posix": "Debian's g++-mingw-w64-x86-64-posix",
    "clang++": "Debian's clang",
    "micromamba": "micromamba, to fetch Python for Windows from conda-forge",
}
# In the versions that this Python has.
PACKAGES = [
    *("numpy", "gymnasium", "cloudpickle", "rich", "tyro"),
    *("pytest", "pytest-timeout", "hypothesis"),
    *("ale-py", "mujoco", "imageio", "packaging", "box2d", "pygame-ce", "minigrid"),
    *("dm-control", "shimmy", "opensimplex", "ruamel.yaml"),
    *("immutabledict", "pandas", "scikit-image", "six", "termcolor"),
    *("filelock", "fsspec", "jinja2", "networkx", "sympy"),
    *("imageio-ffmpeg", "matplotlib", "safetensors", "tensorboard"),
]
# These have no wheels and are all Python, so this Python's own copies serve.
BORROWED = ["bsuite", "crafter"]
VERSION = sysconfig.get_python_version()
ENVIRONMENT = {
    # The workers' variables and the like would mean something else there.
    **{name: os.environ[name] for name in ("HOME", "LANG") if name in os.environ},
    # cmake and ninja are beside this Python.
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    # No .NET and no browser, which Wine would offer to download, and no dialog after a crash.
    # The C and C++ runtimes are Microsoft's own, which come with that Python.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;"
    "ucrtbase,vcruntime140,vcruntime140_1,msvcp140=n,b",
    # Otherwise torch's OpenMP makes a call that Wine 8 lacks.
    "KMP_AFFINITY": "disabled",
    "WINEPATH": f"Z:{PYTHON / 'Library' / 'bin'}",
}


def _run(*command):
    subprocess.run([*map(str, command)], check=True, env=os.environ | ENVIRONMENT)


def _pinned(name):
    return f"{name}=={metadata.version(name).partition('+')[0]}"


def fetch():
    if not (PYTHON / "python.exe").exists():
        where = "--prefix", PYTHON, "--platform", "win-64", "--channel", "conda-forge"
        _run("micromamba", "create", "--yes", "--quiet", *where, f"python={VERSION}")
    # pip reads a dependency's conditions as for this system. So it would leave out colorama, and
    # look for torch's CUDA libraries.
    wanted = ["colorama", *map(_pinned, PACKAGES)]
    every = [*wanted, *map(_pinned, ("torch", *BORROWED))]
    listing = SITE / "wanted.txt"
    if not listing.exists() or listing.read_text().split() != every:
        shutil.rmtree(SITE, ignore_errors=True)
        pip = sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--no-warn-conflicts"
        where = "--target", SITE, "--platform", "win_amd64", "--only-binary", ":all:"
        _run(*pip, *where, *wanted)
        _run(*pip, *where, "--no-deps", _pinned("torch"))
        for name in BORROWED:
            home = Path(metadata.distribution(name).locate_file(""))
            for folder in (home / name, *home.glob(f"{name}-*.dist-info")):
                shutil.copytree(folder, SITE / folder.name)
        listing.write_text("\n".join(every))
    paths = "".join(f"Z:{folder}\n" for folder in (OURS, SITE))
    (PYTHON / "Lib" / "site-packages" / "envbatch.pth").write_text(paths)


def configure():
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_SYSTEM_NAME": "Windows",
        "CMAKE_SYSTEM_PROCESSOR": "AMD64",
        "CMAKE_CXX_COMPILER": "x86_64-w64-mingw32-g++-posix",
        # A thread's whole stack has 512 KB on macOS.
        "CMAKE_CXX_FLAGS": "-Werror=frame-larger-than=131072",
        "Python_EXECUTABLE": sys.executable,
        "Python_INCLUDE_DIR": PYTHON / "include",
        "Python_LIBRARY": PYTHON / "libs" / f"python{VERSION.replace('.', '')}.lib",
        "pybind11_DIR": pybind11.get_cmake_dir(),
        # Otherwise pybind11 asks this Python for the next three.
        "PYBIND11_USE_CROSSCOMPILING": "ON",
        "PYTHON_IS_DEBUG": "OFF",
        "PYTHON_MODULE_DEBUG_POSTFIX": "",
        "PYTHON_MODULE_EXTENSION": ".pyd",
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "ENVBATCH_JAXLIB": Path(sys.prefix) / "oldest-jax" / "jaxlib",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    _run("cmake", "-G", "Ninja", "-S", ROOT, "-B", OBJECTS, *definitions)


def build_library(source, folder):
    library = folder / f"{source.stem}.dll"
    flags = "-O2", "-shared", "-Wall", "-Werror", f"-I{OURS / 'envbatch' / 'include'}"
    _run("x86_64-w64-mingw32-gcc-posix", *flags, source, "-o", library)
    return library


def install():
    _run("cmake", "--build", OBJECTS, "--parallel", os.cpu_count())
    shutil.rmtree(OURS, ignore_errors=True)
    package = shutil.copytree(
        ROOT / "python" / "envbatch", OURS / "envbatch", ignore=shutil.ignore_patterns("*.so")
    )
    shutil.copy(OBJECTS / "_core.pyd", package)
    version = metadata.version("envbatch")
    (record := OURS / f"envbatch-{version}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: envbatch\nVersion: {version}\n")
    build_library(Path(__file__).with_name("bcryptprimitives.c"), PYTHON)
    # Wine 8 would call itself Windows 7, which Python no longer supports.
    _run("wine", "winecfg", "/v", "win10")


def python(*arguments, **environment):
    """Its exit code and what it prints. Python cannot start on a Unix file, so all are pipes."""
    finished = subprocess.run(
        ["wine", PYTHON / "python.exe", *arguments],
        cwd=ROOT,
        env=ENVIRONMENT | environment,
        input="",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    return finished.returncode, finished.stdout


def wait_until_stopped():
    """The server stays a few seconds after its last program."""
    _run("wineserver", "--wait")
