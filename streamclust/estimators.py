"""scikit-learn estimators over the same engine. They need the `sklearn` extra."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from streamclust.api.advice import thresholds
from streamclust.api.centres import nearest_centres
from streamclust.api.classification import classify
from streamclust.api.clustering import cluster
from streamclust.api.options import Size, Thresholds
from streamclust.api.partitioning import kmeans
from streamclust.api.result import Clustering
from streamclust.arrays import Array
from streamclust.errors import InputError, needing_extra
from streamclust.readers.held_sequences import is_sequence
from streamclust.results import tsv

with needing_extra("sklearn", "an estimator"):
    from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
    from sklearn.utils import assert_all_finite, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data


def _columns(table: Path, *names: str) -> list[list[str]]:
    stretches = list(tsv.read_columns([table.read_bytes()]))
    return [[cell for columns in stretches for cell in columns[name]] for name in names]


def _refuse_rejections(stats: dict[str, Any], rejections: Path) -> None:
    """An estimator must answer for every sample."""
    if stats["rejected"]:
        [sample, *_], [reason, *_] = _columns(rejections, "id", "reason")
        raise ValueError(f"sample {sample} cannot be used: {reason}")


class _Estimator(BaseEstimator):
    memory: Size | None
    threads: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _resources(self) -> dict[str, Any]:
        return {"memory": self.memory, "threads": self.threads}

    def _rows(self, samples: Any, reset: bool) -> Any:
        dtypes = [np.float64, np.float32]
        return validate_data(self, samples, reset=reset, accept_sparse=["csr"], dtype=dtypes)


class GeneticKMeans(ClusterMixin, _Estimator):
    """K-means by `streamclust.kmeans`, whose options these are.

    After `fit`: `labels_`, `cluster_centers_`, `inertia_` (the TWCV) and `n_iter_`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str = "memetic",
        population: int | None = None,
        generations: int | None = None,
        mutation: float | None = None,
        random_state: Any = 0,
        memory: Size | None = None,
        threads: int | None = None,
    ) -> None:
        self.n_clusters, self.method, self.random_state = n_clusters, method, random_state
        self.population, self.generations, self.mutation = population, generations, mutation
        self.memory, self.threads = memory, threads

    def fit(self, X: Any, y: Any = None) -> Self:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        options = {
            name: getattr(self, name)
            for name in ("method", "population", "generations", "mutation")
        }
        result = kmeans(
            self._rows(X, True), k=self.n_clusters, seed=seed, **options, **self._resources
        )
        self.labels_ = result.labels
        self.cluster_centers_ = result.centres
        self.inertia_ = result.twcv
        self.n_iter_ = len(result.stats["generations"])
        return self

    def _nearest(self, samples: Any) -> tuple[Array, Array]:
        check_is_fitted(self)
        return nearest_centres(self.cluster_centers_, self._rows(samples, False), **self._resources)

    def predict(self, X: Any) -> Array:
        return self._nearest(X)[0]

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres."""
        return -float(np.square(self._nearest(X)[1]).sum())


class _Leaders(_Estimator):
    """The store is held as bytes, so that a fitted estimator can be pickled."""

    def __init__(
        self,
        distance: Thresholds | None = None,
        *,
        identity: Thresholds | None = None,
        min_alignment_score: Thresholds | None = None,
        metric: str = "euclidean",
        memory: Size | None = None,
        threads: int | None = None,
    ) -> None:
        self.distance, self.identity, self.metric = distance, identity, metric
        self.min_alignment_score, self.memory, self.threads = min_alignment_score, memory, threads

    def _samples(self, samples: Any, reset: bool) -> Any:
        is_list = isinstance(samples, Sequence) or getattr(samples, "ndim", 0) == 1
        if (
            is_list
            and len(samples)
            and (isinstance(first := next(iter(samples)), str) or is_sequence(first))
        ):
            return {str(n): str(getattr(each, "seq", each)) for n, each in enumerate(samples)}
        return self._rows(samples, reset)

    def _measure(self, samples: Any, options: dict[str, Any]) -> dict[str, Any]:
        given = {
            "distance": self.distance,
            "identity": self.identity,
            "score": self.min_alignment_score,
        }
        if any(value is not None for value in given.values()):
            return given
        try:
            advice = thresholds(samples, **options)
        except InputError:  # too few, or all alike
            return {"identity": 1} if isinstance(samples, dict) else {"distance": 0}
        return {"distance": advice.distance, "score": advice.score}

    @contextmanager
    def _fitting(self, samples: Any, keep: str) -> Iterator[Clustering]:
        options: dict[str, Any] = self._resources | (
            {} if isinstance(samples, dict) else {"metric": self.metric}
        )
        with tempfile.TemporaryDirectory() as folder:
            store = cluster(
                samples, folder, keep=keep, **self._measure(samples, options), **options
            )
            _refuse_rejections(store.stats, store.path / "rejected.tsv")
            self.thresholds_, self.n_clusters_ = store.parameters["thresholds"], store.clusters
            files = filter(Path.is_file, store.path.rglob("*"))
            self._files = {os.path.relpath(file, folder): file.read_bytes() for file in files}
            yield store

    def _classify(self, samples: Any, method: str, column: str) -> Array:
        """-1 where a seeded search finds nobody."""
        samples = self._samples(samples, False)
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self._files.items():
                (file := Path(folder, "store", name)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            table = Path(folder, "nearest.tsv")
            found = classify(
                Path(folder, "store"), samples, table, method=method, **self._resources
            )
            _refuse_rejections(found.stats, Path(f"{table}.rejected.tsv"))
            return np.array([int(cell or -1) for cell in _columns(table, column)[0]])


class LeadersSubleaders(ClusterMixin, _Leaders):
    """Leaders by `streamclust.cluster`, on rows or on a list of sequences.

    Give `distance`, `identity` or `min_alignment_score` (the command's `--score`), one value for
    each level; with none, `streamclust.thresholds` chooses. After `fit`: `labels_` (of level 1),
    `level_labels_` and `leader_indices_` (a column for each level), `n_clusters_`, `thresholds_`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        with self._fitting(self._samples(X, True), "prototypes") as store:
            levels = range(1, len(store.clusters) + 1)
            self.level_labels_, self.leader_indices_ = (
                np.array(
                    _columns(store.path / "clusters.tsv", *(f"{kind}_{n}" for n in levels)),
                    np.int64,
                ).T
                for kind in ("cluster", "leader")
            )
        self.labels_ = self.level_labels_[:, 0]
        return self

    def predict(self, X: Any) -> Array:
        """The level-1 cluster of the nearest leader."""
        check_is_fitted(self)
        return self._classify(X, "leader", "cluster_1")


class NearestPrototypeClassifier(ClassifierMixin, _Leaders):
    """The class of the nearest training sample, found by one of the methods of `classify`.

    The thresholds are those of `LeadersSubleaders`. A sequence for which a seeded search finds
    nothing gets the commonest class.
    """

    def __init__(
        self,
        distance: Thresholds | None = None,
        *,
        identity: Thresholds | None = None,
        min_alignment_score: Thresholds | None = None,
        metric: str = "euclidean",
        method: str = "subleader",
        memory: Size | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(distance, identity=identity, metric=metric, memory=memory, threads=threads)
        self.min_alignment_score, self.method = min_alignment_score, method

    def fit(self, X: Any, y: Any) -> Self:
        samples = self._samples(X, True)
        if y is None:
            raise ValueError("this classifier requires y to be passed, but the target y is None")
        assert_all_finite(y := column_or_1d(y, warn=True), input_name="y")
        check_classification_targets(y)
        if len(y) != (count := len(samples) if isinstance(samples, dict) else samples.shape[0]):
            raise ValueError(f"there are {count} samples, but {len(y)} classes for them")
        with self._fitting(
            samples, "prototypes" if self.method in ("leader", "subleader") else "deepest"
        ):
            self.classes_, codes = np.unique(y, return_inverse=True)
        self._codes = np.append(codes, np.bincount(codes).argmax())
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        predicted: Array = self.classes_[self._codes[self._classify(X, self.method, "nearest")]]
        return predicted
