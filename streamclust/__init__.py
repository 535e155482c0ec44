"""Cluster sequences and matrices larger than memory, inside a memory cap, with counted I/O."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamclust.errors import InputError, StoreError, StreamclustError, UsageError

if TYPE_CHECKING:
    from streamclust.api.advice import Suggestion, thresholds
    from streamclust.api.classification import Classification, classify, nnc
    from streamclust.api.clustering import cluster
    from streamclust.api.enrichment import Enrichment, enrich
    from streamclust.api.experiments import Experiment, experiment
    from streamclust.api.kmeans_result import KMeansResult
    from streamclust.api.partitioning import kmeans
    from streamclust.api.reporting import report
    from streamclust.api.result import Clustering, open
    from streamclust.api.updating import update
    from streamclust.api.verification import Verification, verify
    from streamclust.estimators import GeneticKMeans as GeneticKMeans
    from streamclust.estimators import LeadersSubleaders as LeadersSubleaders
    from streamclust.estimators import NearestPrototypeClassifier as NearestPrototypeClassifier

__version__ = "0.1.0"
__all__ = [
    "Classification",
    "Clustering",
    "Enrichment",
    "Experiment",
    "InputError",
    "KMeansResult",
    "StoreError",
    "StreamclustError",
    "Suggestion",
    "UsageError",
    "Verification",
    "classify",
    "cluster",
    "enrich",
    "experiment",
    "kmeans",
    "nnc",
    "open",
    "report",
    "thresholds",
    "update",
    "verify",
]

# Imported on first use, so that `streamclust --help` does not wait for NumPy.
_HOMES = {
    "Verification": "verification",
    "verify": "verification",
    "Suggestion": "advice",
    "thresholds": "advice",
    "Experiment": "experiments",
    "experiment": "experiments",
    "Classification": "classification",
    "classify": "classification",
    "nnc": "classification",
    "cluster": "clustering",
    "report": "reporting",
    "update": "updating",
    "kmeans": "partitioning",
    "KMeansResult": "kmeans_result",
    "enrich": "enrichment",
    "Enrichment": "enrichment",
    "Clustering": "result",
    "open": "result",
}
# These need an extra, so they stay out of __all__.
_ESTIMATORS = ("GeneticKMeans", "LeadersSubleaders", "NearestPrototypeClassifier")


def __getattr__(name: str) -> object:
    if name in _ESTIMATORS:
        return getattr(import_module("streamclust.estimators"), name)
    if name not in _HOMES:
        raise AttributeError(f"module 'streamclust' has no attribute {name!r}")
    return getattr(import_module(f"streamclust.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
