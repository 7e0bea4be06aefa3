"""Cross-builds the extension, and runs some of the other tests with Windows' Python under Wine."""

import json
import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import wine
from support import PINPAD

pytestmark = [pytest.mark.windows, pytest.mark.timeout(3600)]

# An interpreter takes seconds to start there, so few of these start workers.
SUITES = {
    "rules": ["tests/windows/test_windows_rules.py"],
    "workers": [
        *("-m", "", "tests/workers/test_pipes.py", "tests/contract/test_on_portable_workers.py"),
        *("-k", "test_pipes or (Courier and (SameStep and reference or snapshots or misuse))"),
    ],
    "families": [
        *("tests/contract/test_contract.py", "tests/test_parity.py"),
        "tests/mujoco_tasks/test_mujoco_faults.py",
        "-k",
        "(test_contract and not (Signpost or Lunar or process or NextStep or Disabled))"
        " or (whole_episodes and NextStep) or (100_steps and NextStep) or diverging or an_error",
    ],
    "files": [
        *("tests/experience/test_saving.py", "tests/test_stored_formats.py"),
        # These need SIGKILL, a folder that can be synced, or a C compiler.
        *("-k", "not (a_kill or disk_that_fills or first_releases_modules)"),
    ],
    "learners": [
        *("tests/learning/test_runs.py", "tests/learning/test_stopping.py", "-k"),
        "leaves_its_config or (never_stopped and NextStep) or ctrl_c_waits or live_run"
        " or leftovers or and_film",
    ],
}


def require(*programs):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"needs {wine.TOOLS[program]}")


@pytest.fixture(scope="module")
def configured():
    require("micromamba", "x86_64-w64-mingw32-g++-posix")
    wine.fetch()
    wine.configure()


@pytest.fixture(scope="module")
def plugin(configured):
    require("wine")
    wine.install()
    yield f"Z:{wine.build_library(PINPAD, wine.FOLDER)}"
    wine.wait_until_stopped()


@pytest.mark.parametrize("suite", SUITES)
def test_under_wine(plugin, suite):
    options = "-q", "-rfEs", "-p", "no:cacheprovider"
    code, printed = wine.python("-m", "pytest", *options, *SUITES[suite], BUILT_PINPAD=plugin)
    print(printed)
    assert code == 0 and re.search(r"\d+ passed", printed)


def test_clang_takes_every_file_with_microsofts_extensions(configured):
    """The nearest that Linux comes to the wheels' compiler, without Microsoft's headers."""
    require("clang++")
    gcc = ["x86_64-w64-mingw32-g++-posix", "-print-file-name=include/c++"]
    library = subprocess.check_output(gcc, text=True).strip()
    clang = ["clang++", "--target=x86_64-w64-windows-gnu", "-fsyntax-only", "-Werror"]
    clang += ["-fms-extensions", "-fdelayed-template-parsing", "-nostdinc++"]
    clang += [f"-isystem{library}/{folder}" for folder in ("", "x86_64-w64-mingw32", "backward")]

    def complaints(entry):
        words = shlex.split(entry["command"])[1:]
        for_gcc = "-Wa,", "-Werror=frame"
        flags = [word for word in words[: words.index("-o")] if not word.startswith(for_gcc)]
        finished = subprocess.run([*clang, *flags, entry["file"]], capture_output=True, text=True)
        return finished.returncode and finished.stderr

    entries = json.loads((wine.OBJECTS / "compile_commands.json").read_text())
    # The copies for other instruction sets have nothing particular to Windows.
    entries = [each for each in entries if "ENVBATCH_ISA=generic" in each["command"]]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        if found := "".join(filter(None, threads.map(complaints, entries))):
            pytest.fail(found, pytrace=False)
    assert len(entries) > 20
