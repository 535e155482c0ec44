"""What every method promises, and what must not change its answer."""

import json

import numpy as np
import pytest

import streamclust
from tests import plain_rows as plain
from tests.commands import refusal, run
from tests.samples import io_line, public_data, rows_of, table_of

METHODS = ["memetic", "igka", "fgka", "hgka", "lloyd", "som"]
SMALL = {"buffer": "6K", "block_size": "512B"}
SHORT = {"population": 8, "generations": 24, "mutation": 0.002}


def check_result(result, rows):
    labels = result.labels
    assert labels.tolist() == plain.by_first_row(labels)
    assert result.twcv == pytest.approx(plain.twcv(rows, labels), rel=1e-9, abs=1e-20)
    means = plain.centroids(rows.astype(float), labels, result.k)
    np.testing.assert_allclose(result.centres, means, rtol=1e-12, atol=1e-13)
    apart = plain.distances(rows, result.centres)[np.arange(len(rows)), labels]
    np.testing.assert_array_equal(result.distances, apart)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "rows", [plain.blobs(400, 7), plain.counts(300, 80)], ids=["dense", "sparse"]
)
def test_the_result_is_what_it_says(method, rows):
    result = streamclust.kmeans(rows, k=12, method=method)
    assert result.k == len(set(result.labels)) == 12
    check_result(result, rows)
    check_result(streamclust.kmeans(single := rows.astype("f4"), k=12, method=method), single)


def test_the_three_variants_agree_under_any_resources(tmp_path):
    rows, tables = plain.blobs(700, 6, spread=0.9), set()
    settings = [
        {},
        {"threads": 1, "bounds": False},
        {"threads": 3, **SMALL},
        {"threads": 2, "store_format": "zarr", "buffer": "20K", "block_size": "1K"},
    ]
    for method in ("fgka", "igka", "hgka"):
        for number, options in enumerate(settings):
            store = tmp_path / f"{method}-{number}"
            result = streamclust.kmeans(rows, store, k=9, method=method, **SHORT, **options)
            assert result.stats["io"]["case"] == 1 + ("buffer" in options)
            tables.add((table_of(store), result.twcv, result.centres.tobytes()))
    assert len(tables) == 1


@pytest.mark.parametrize("method", ["memetic", "lloyd", "som"])
def test_resources_change_no_other_method(method, tmp_path):
    rows = plain.blobs(12_000, 3, spread=0.9)  # more than the sample
    one = streamclust.kmeans(rows, k=[4, 5], method=method, threads=1)
    options = {"threads": 3, "buffer": "40K", "block_size": "4K"}
    other = streamclust.kmeans(rows, tmp_path / "s.zarr", k=[4, 5], method=method, **options)
    assert other.stats["io"]["case"] == 2
    assert (one.twcv, one.stats["tried"]) == (other.twcv, other.stats["tried"])
    np.testing.assert_array_equal(one.labels, other.labels)


def test_a_generation_takes_two_passes_and_all_are_predicted(tmp_path):
    rows, options = plain.blobs(2000, 8), {"k": 9, "method": "igka", "population": 8, **SMALL}
    short, long = (
        streamclust.kmeans(rows, tmp_path / str(n), generations=n, **options).stats for n in (3, 8)
    )
    assert long["passes"] - short["passes"] == 2 * 5
    assert len(long["generations"]) == 9
    written = io_line(long, "b_n", "do not fit")[1]
    read, _, predicted = io_line(long, "b_n", "once a pass")
    assert read == predicted == pytest.approx(long["passes"] * rows.nbytes / 512, rel=0.1)
    assert written == pytest.approx(rows.nbytes / 512, rel=0.25)
    for term in ("labels", "centres"):
        read, written, predicted = io_line(long, term)
        assert 0 < read + written == pytest.approx(predicted, rel=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_more_clusters_than_distinct_rows(method):
    rows = np.tile([[0.0, 1], [-0.0, 1], [2, 2], [3, 0]], (5, 1))
    result = streamclust.kmeans(rows, k=5, method=method)
    assert (result.labels.tolist(), result.twcv) == ([0, 0, 1, 2] * 5, 0)
    assert "5 were asked for, but there are only 3 distinct rows" in result.summary()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", [1, 7, 29])
def test_rare_rows_among_many_copies_still_fill_every_cluster(method, k):
    rows = np.vstack([np.ones((15_000, 2)), plain.blobs(29, 2)])
    options = {"population": 3, "generations": 3} if "gka" in method else {}
    result = streamclust.kmeans(rows, k=k, method=method, **options)
    assert len(set(result.labels)) == k
    check_result(result, rows)


@pytest.mark.parametrize("change", [lambda x: 1e9 + x, lambda x: 1e60 * x, lambda x: 1e-60 * x])
@pytest.mark.parametrize("method", ["memetic", "igka"])
def test_offsets_and_scales_get_the_float64_answer(change, method):
    rows = np.repeat([[0.0, 0], [0, 1], [1, 0]], 20, axis=0) + plain.blobs(60, 2, 1, spread=0.02)
    result = streamclust.kmeans(change(rows), k=3, method=method)
    assert result.labels.tolist() == [0] * 20 + [1] * 20 + [2] * 20


def test_close_groups_far_from_other_rows_are_told_apart():
    near = np.repeat([[0.0, 0], [0, 1]], 30, axis=0) + plain.blobs(60, 2, 1, spread=0.02)
    result = streamclust.kmeans(np.vstack([near, near + 1e8]), k=4)
    assert result.labels.tolist() == np.repeat(range(4), 30).tolist()


def test_the_default_ends_where_no_single_move_helps():
    rows = plain.blobs(150, 3, spread=0.8)
    result = streamclust.kmeans(rows, k=7)
    sizes, own = np.bincount(result.labels), (np.arange(150), result.labels)
    squares = plain.squares_between(rows, result.centres)
    savings = squares[own] * sizes[own[1]] / (sizes[own[1]] - 1).clip(min=1)
    squares[own] = np.inf
    assert ((squares * sizes / (sizes + 1)).min(axis=1) >= savings).all()


IRIS = [152.348, 78.8514, 57.2285, 46.4462, 39.0400, 34.2982, 29.9889, 27.7861, 25.8341]


def test_the_default_finds_the_optima_of_iris():
    iris = public_data("kmeans/iris.txt")
    for seed in range(5):
        found = [streamclust.kmeans(iris, k=k, seed=seed).twcv for k in range(2, 11)]
        assert found == pytest.approx(IRIS, rel=3e-6)


@pytest.mark.parametrize(
    ("name", "k", "most"),
    [
        ("expression/serum.tsv", 10, 4728),
        ("expression/yeast.tsv", 30, 16_860),
        ("kmeans/a3.data.gz", 50, 2.8938e10),
    ],
)
def test_the_default_on_public_data(name, k, most):
    assert (
        np.mean([streamclust.kmeans(public_data(name), k=k, seed=s).twcv for s in range(10)])
        <= most
    )


def test_several_k_keep_the_best_silhouette():
    rows = plain.blobs(200, 8, centres=4, spread=0.2)
    result = streamclust.kmeans(rows, k="2,4,9")
    assert (result.k, [each["k"] for each in result.stats["tried"]]) == (4, [2, 4, 9])
    apart, labels = plain.distances(rows, rows), result.labels
    means = np.array(
        [
            apart[:, labels == c].sum(axis=1) / ((labels == c).sum() - (labels == c))
            for c in range(4)
        ]
    )
    inside, outside = means[labels, range(200)], np.sort(means, axis=0)[1]
    expected = {
        "k": 4,
        "twcv": result.twcv,
        "silhouette": pytest.approx(np.mean(1 - inside / outside)),
    }
    assert result.stats["tried"][1] == expected


def test_the_command_and_what_follows_it(tmp_path):
    rows, store = plain.blobs(300, 4), tmp_path / "s"
    np.savetxt(path := tmp_path / "in.csv", rows, delimiter=",", header="a,b,c,d", comments="")
    command = "kmeans", path, "-k", 6, "-o", store, "--buffer", "2K", "--block-size", "512B"
    stats = json.loads(run(*command, "--stats", "-").out)
    table = rows_of(store / "clusters.tsv")
    labels = np.array([int(row["cluster_1"]) for row in table])
    assert list(table[0]) == ["id", "cluster_1", "distance_1"]
    assert stats["twcv"] == pytest.approx(plain.twcv(rows, labels))
    assert {"twcv", "seconds"} <= stats["generations"][0].keys()
    assert "already finished" in run(*command).err
    assert "was made with -k 6" in refusal("kmeans", path, "-k", 5, "-o", store)
    assert "passed" in run("verify", store).out

    centres = np.loadtxt(
        run("export", store, "--format", "centres", "-o", "-").out.splitlines()[1:]
    )
    np.testing.assert_allclose(
        centres, np.column_stack([range(6), plain.centroids(rows, labels, 6)])
    )
    run("classify", store, path, "-o", tmp_path / "out.tsv")
    found = [(row["cluster_1"], row["distance"]) for row in rows_of(tmp_path / "out.tsv")]
    assert found == [(row["cluster_1"], row["distance_1"]) for row in table]
    text = table_of(store)
    (store / "clusters.tsv").unlink()
    assert run("export", store, "--format", "tsv", "-o", "-").out == text
    assert [row.id for row in streamclust.open(store).members(2)] == [
        str(n) for n in np.flatnonzero(labels == 2)
    ]
    assert "has no fasta" in refusal("export", store, "--format", "fasta", "-o", "-", code=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "-k needs numbers"),
        ({"k": 2.5}, "-k needs numbers"),
        ({"k": 2, "method": "pam"}, "--method must be one of"),
        ({"k": 2, "mutation": 0.1}, "--mutation is for"),
        ({"k": 2, "method": "igka", "mutation": 5}, "a probability"),
        ({"k": 2, "log2": True, "log1p": True}, "either --log2 or --log1p"),
        ({"k": 2, "population": 0}, "--population must be"),
    ],
)
def test_bad_usage(options, message):
    with pytest.raises(streamclust.UsageError, match=message):
        streamclust.kmeans(np.eye(3), **options)
