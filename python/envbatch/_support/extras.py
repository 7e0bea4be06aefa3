"""Optional dependencies."""

import importlib.util

import gymnasium


class MissingExtra(ImportError, gymnasium.error.DependencyNotInstalled):
    pass


MissingExtra.__name__ = "ImportError"  # as in _vector/errors.py


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtra(
                f"This needs {module}, from envbatch's `{extra}` extra: "
                f'pip install "envbatch[{extra}]", or ".[{extra}]" in a checkout.',
                name=module,
            )
