"""Neural networks on interval data, with bounds that are guaranteed to hold.

All arithmetic is the C library's.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dinn._library import DinnError, __version__
    from dinn.backend import Backend
    from dinn.estimator import IntervalClassifier, IntervalRegressor
    from dinn.interval import Interval, matmul
    from dinn.model import Model, Prediction, load
    from dinn.training import BlewUpError, Progress, train

__all__ = [
    "Backend",
    "BlewUpError",
    "DinnError",
    "Interval",
    "IntervalClassifier",
    "IntervalRegressor",
    "Model",
    "Prediction",
    "Progress",
    "__version__",
    "load",
    "matmul",
    "train",
]

# Modules load on first use: the program needs none, and scikit-learn takes a second or more.
_HOMES = {
    "_library": ["DinnError", "__version__"],
    "backend": ["Backend"],
    "estimator": ["IntervalClassifier", "IntervalRegressor"],
    "interval": ["Interval", "matmul"],
    "model": ["Model", "Prediction", "load"],
    "training": ["BlewUpError", "Progress", "train"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"dinn.{module}"), name)
        raise AttributeError(f"module 'dinn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
