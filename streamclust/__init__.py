"""Cluster sequences larger than memory, inside a memory cap, with every disk block counted."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamclust.errors import InputError, StoreError, StreamclustError, UsageError

if TYPE_CHECKING:
    from streamclust.api.clustering import cluster
    from streamclust.api.result import Clustering, open

__version__ = "0.1.0"
__all__ = [
    "Clustering",
    "InputError",
    "StoreError",
    "StreamclustError",
    "UsageError",
    "cluster",
    "open",
]

# Imported on first use, so that `streamclust --help` does not wait for NumPy.
_HOMES = {"cluster": "clustering", "Clustering": "result", "open": "result"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamclust' has no attribute {name!r}")
    return getattr(import_module(f"streamclust.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
