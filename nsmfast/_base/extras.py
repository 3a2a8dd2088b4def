"""Optional dependencies, imported on first use."""

import importlib
from typing import Any

EXTRAS = {"matplotlib": "analysis", "sklearn": "sklearn", "casadi": "casadi"}


def optional(module: str) -> Any:
    """Import a module, or say which extra brings it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'this needs {package}; install it with: pip install "nsmfast[{EXTRAS[package]}]"'
        ) from error
