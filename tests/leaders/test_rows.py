"""Leaders and classifiers on rows, against float64 brute force."""

import numpy as np
import pytest

import streamclust
from tests import plain_rows as plain
from tests.samples import rows_of, table_of

SMALL = {"buffer": "8K", "block_size": "512B", "threads": 3}
SPARSE = plain.counts(400, 90) * np.random.default_rng(1).random((400, 90))
CASES = {
    "euclidean": (plain.blobs(900, 5), "euclidean", [2, 0.8, 0.5]),
    "float32": (plain.blobs(600, 40).astype("f4"), "euclidean", [6, 3.3]),
    "ties": (
        np.random.default_rng(0).integers(5, size=(700, 3)).astype(float),
        "euclidean",
        [2, 1],
    ),
    "offset": (1e9 + plain.blobs(500, 4), "euclidean", [2, 0.5]),
    "two offsets": (plain.blobs(500, 4) + 1e7 * (np.arange(500) % 2)[:, None], "euclidean", [1]),
    "huge": (1e80 * plain.blobs(200, 4), "euclidean", [1e80]),
    "tiny": (1e-80 * plain.blobs(200, 4), "euclidean", [1e-80]),
    "sparse": (SPARSE, "euclidean", [4, 1.5]),
    "cosine": (plain.blobs(600, 6), "cosine", [0.3, 0.04]),
    "sparse cosine": (SPARSE[SPARSE.any(axis=1)], "cosine", [0.8, 0.4]),
    "correlation": (5 + plain.blobs(600, 6), "correlation", [0.3, 0.04]),
    "sparse correlation": (SPARSE[SPARSE.any(axis=1)], "correlation", [0.8, 0.4]),
}


@pytest.mark.parametrize("name", CASES)
def test_leaders_are_the_plain_loops(name, tmp_path):
    rows, metric, thresholds = CASES[name]
    options = {"distance": thresholds, "metric": metric}
    small = streamclust.cluster(rows, tmp_path / "a.zarr", **options, **SMALL)
    streamclust.cluster(rows, tmp_path / "b", **options, threads=1)
    assert table_of(tmp_path / "a.zarr") == table_of(tmp_path / "b")
    assert small.stats["io"]["case"] == 2 or rows.nbytes < 8192
    apart, found = plain.distances(rows, rows, metric), list(small.assignments())
    for level, leaders in enumerate(plain.leaders_of(apart, thresholds), 1):
        assert 1 < len(set(leaders)) < len(rows)
        assert [int(row[f"leader_{level}"]) for row in found] == leaders.tolist()
        expected = apart[np.arange(len(rows)), leaders]
        tolerance = 0 if metric == "euclidean" else 1e-14
        assert [row[f"distance_{level}"] for row in found] == pytest.approx(expected, 0, tolerance)
    assert streamclust.verify(small, sample=None).passed


@pytest.mark.parametrize("name", CASES)
def test_nnc_is_brute_force(name, tmp_path):
    rows, metric, thresholds = CASES[name]
    train, queries, out = rows[50:], rows[:50], tmp_path / "out.tsv"
    apart = plain.distances(queries, train, metric)
    store = streamclust.cluster(train, tmp_path / "s", distance=thresholds, metric=metric, **SMALL)
    for classify in (
        lambda: streamclust.nnc(train, queries, out, metric=metric, buffer="1K"),
        lambda: streamclust.classify(store, queries, out),
    ):
        classify()
        nearest = [int(row["nearest"]) for row in rows_of(out)]
        if metric == "euclidean":
            assert nearest == apart.argmin(axis=1).tolist()
        assert apart[range(50), nearest] == pytest.approx(
            apart.min(axis=1), 1e-12, 1e-14 * (metric != "euclidean")
        )


def test_many_candidates_and_wide_rows(tmp_path):
    for rows in (plain.blobs(20_050, 3), plain.blobs(150, 5000)):
        streamclust.nnc(rows[50:], rows[:50], tmp_path / "out.tsv")
        expected = plain.distances(rows[:50], rows[50:]).argmin(axis=1).tolist()
        assert [int(row["nearest"]) for row in rows_of(tmp_path / "out.tsv")] == expected


def write_table(path, rows, columns, ids):
    lines = [
        ["gene", *columns],
        *([name, *map(repr, row)] for name, row in zip(ids, rows.tolist(), strict=True)),
    ]
    path.write_text("".join("\t".join(line) + "\n" for line in lines))
    return path


@pytest.fixture
def labelled(tmp_path):
    classes = np.arange(240) % 4
    rows = np.exp(3 * np.eye(4)[classes] + plain.blobs(240, 4, 1, spread=0.2))
    ids = [f"gene {number}" for number in range(240)]
    (tmp_path / "labels.tsv").write_text(
        "".join(f"{i}\t{c}\n" for i, c in zip(ids, classes, strict=True))
    )
    return write_table(tmp_path / "in.tsv", rows, "abcd", ids), rows, ids, tmp_path / "labels.tsv"


@pytest.mark.parametrize(
    "method", ["nnc", "leader", "leader-members", "subleader", "subleader-members"]
)
def test_queries_are_matched_by_name_and_transformed(method, labelled, tmp_path):
    path, rows, ids, labels = labelled
    store = streamclust.cluster(
        path, tmp_path / "s", distance=[2, 0.2], log2=True, standardize=True
    )
    queries = write_table(tmp_path / "q.tsv", 7 * rows[:, [3, 0, 0, 2, 1]], "dxacb", ids)
    out = tmp_path / "out.tsv"
    result = streamclust.classify(store, queries, out, method=method, labels=labels, truth=labels)
    assert (result.accuracy, result.stats["judged"]) == (1, 240)
    if method == "nnc":
        assert [row["nearest"] for row in rows_of(out)] == ids
    with pytest.raises(streamclust.InputError, match="has no column c"):
        streamclust.classify(store, write_table(tmp_path / "r.tsv", rows[:, :3], "abd", ids), out)


@pytest.mark.parametrize("with_labels", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_thresholds_find_the_classes(with_labels, metric, labelled, tmp_path):
    path, _, _, labels = labelled
    options = {"log2": True, "metric": metric}
    advice = streamclust.thresholds(path, labels=labels if with_labels else None, **options)
    result = streamclust.cluster(path, tmp_path / "s", distance=advice.distance, **options)
    assert result.clusters[0] == 4 < result.clusters[1] < 240
    assert "--distance" in advice.command
    assert "--log2" in advice.command


def test_experiment_on_rows(labelled, tmp_path):
    path, _, _, labels = labelled
    result = streamclust.experiment(
        path, tmp_path / "e", distance=[3, 0.7], log2=True, labels=labels
    )
    assert len(result.rows) == 10
    assert {row["accuracy"] for row in result.rows} == {1}
    assert "euclidean" in result.summary()


def test_centres_of_a_leader_store_are_its_leaders(tmp_path):
    rows = plain.counts(60, 50)
    store = streamclust.cluster(rows, tmp_path / "s", distance=6)
    store.export(tmp_path / "c.tsv", format="centres")
    [leaders] = plain.leaders_of(plain.distances(rows, rows), [6])
    np.testing.assert_array_equal(
        np.loadtxt(tmp_path / "c.tsv", skiprows=1)[:, 1:], rows[np.unique(leaders)]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": "1,2"}, "as in --distance 2,1"),
        ({"distance": -1}, "from 0 up"),
        ({"distance": 1, "search": "seeded"}, "--search is for sequences"),
        ({"distance": 1, "order": "length"}, "--order length is for sequences"),
        ({"score": 90, "standardize": True}, "--standardize is for matrices"),
    ],
)
def test_bad_usage(options, message, families, tmp_path):
    with pytest.raises(streamclust.UsageError, match=message):
        streamclust.cluster(families, tmp_path / "s", **options)


def test_queries_are_read_as_the_store_s_input_was(tmp_path):
    np.savetxt(path := tmp_path / "in", [[9, 1, -999, 3], [9, 4, 5, 6], [9, 1, 2, 2]])
    store = streamclust.cluster(path, tmp_path / "s", distance=0, columns="2-4", na_values="-999")
    streamclust.classify(store, path, tmp_path / "out")
    assert [row["distance"] for row in rows_of(tmp_path / "out")] == ["0.0"] * 3
