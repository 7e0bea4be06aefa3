"""Writes reference.md from the package itself: `make format`. A test keeps the two in step."""

import importlib
import inspect
import re
from pathlib import Path
from typing import Any

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.mujoco.vector_env import MujocoVectorEnv
from envbatch._recipe import KeepsRecipe
from envbatch._vector.contract import PoolVectorEnv
from envbatch.wrappers._base import Wrapper

PAGE = Path(__file__).with_name("reference.md")
# With the page that explains each.
MODULES = {
    "envbatch": "api.md",
    "envbatch.wrappers": "wrappers.md",
    "envbatch.adapters": "integrations.md",
    "envbatch.envpool": "envpool.md",
    "envbatch.replay": "replay.md",
    "envbatch.replay.streams": "replay.md",
    "envbatch.learn": "learning.md",
}


def public_names(module: Any) -> list[str]:
    return [*module.__all__, *getattr(module, "_ON_DEMAND", ())]


def is_ours(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("envbatch")


def arguments(function: Any) -> str:
    is_wrapper = inspect.isclass(function) and issubclass(function, Wrapper)
    listed = inspect.signature(function.__init__ if is_wrapper else function).parameters.values()
    bare = [
        each.replace(annotation=each.empty)
        for each in listed
        if each.name not in ("self", "cls") and each.name[0] != "_"
    ]
    return re.sub(r"<[^>]*>", "...", str(inspect.Signature(bare)))


def summary(value: Any) -> str:
    text = (value.__doc__ or "").strip().partition("\n\n")[0]
    is_generated = text.startswith(f"{getattr(value, '__name__', '')}(")
    return "" if is_generated else " ".join(text.split())


def members(kind: type, listed: set[Any]) -> list[str]:
    """Its own, and those of its bases that have not been listed yet."""
    lines = []
    for base in filter(is_ours, reversed(kind.__mro__)):
        for name, member in vars(base).items():
            if name[0] == "_" or any((each, name) in listed for each in base.__mro__):
                continue
            function = getattr(member, "__func__", member)
            if isinstance(member, property):
                lines.append(f"  - `.{name}` {summary(member)}")
            elif inspect.isfunction(function):
                lines.append(f"  - `.{name}{arguments(function)}` {summary(function)}")
            listed.add((base, name))
    return lines


def entry(name: str, value: Any, listed: set[Any]) -> list[str]:
    if not is_ours(value):
        return [f"- `{name}` is Gymnasium's own."] if callable(value) else []
    if inspect.isclass(value) and issubclass(value, BaseException):
        return [f"- `{name}`, a `{value.__base__.__name__}`. {summary(value)}"]
    is_agent = value.__module__.startswith("envbatch.learn") and hasattr(value, "for_env")
    lines = [f"- `{name}{'(**settings)' if is_agent else arguments(value)}` {summary(value)}"]
    return lines + (members(value, listed) if inspect.isclass(value) else [])


def page() -> str:
    listed: set[Any] = set()
    lines = [
        "# Reference\n",
        "A method is listed under the first class that has it.\n",
        "## The vector env\n",
        "- What `make_vec` returns and each wrapper are a `VectorEnv` with these too:",
        *members(PoolVectorEnv, listed),
        '  - `.backend` is "native", "process" or "ray", or "python" if no env is native.',
    ]
    listed.add((NativeVectorEnv, "close_extras"))  # Gymnasium's hook, which `close` calls
    kinds = {"Native envs": NativeVectorEnv, "MuJoCo tasks": MujocoVectorEnv}
    for name, kind in kinds.items():
        lines += [f"- {name} also have:", *members(kind, listed)]
    members(Wrapper, listed)
    for name, explanation in MODULES.items():
        module = importlib.import_module(name)
        # Agents and stores both have these, and a reader looks under one or the other.
        listed = {each for each in listed if each[0] is not KeepsRecipe}
        lines.append(f"\n## [{name}]({explanation})\n")
        # Bases come before the classes that inherit their methods.
        for each in sorted(
            public_names(module), key=lambda each: each not in ("Agent", "EnvPool", "Stream")
        ):
            lines += entry(each, getattr(module, each), listed)
    return "\n".join(line.rstrip() for line in lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
