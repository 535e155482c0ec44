"""Stores of format version 1, which every release must open. Never make them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import streamclust
from tests.samples import rows_of, table_of

FOLDER = Path(__file__).with_name("version-1")
STORES = {
    "score": ("fa", {"score": [90, 200]}),
    "identity.zarr": ("fa", {"identity": [0.5, 0.8], "order": "input"}),
    "distance": ("tsv", {"distance": [6, 3], "log1p": True}),
}


@pytest.mark.parametrize("name", [*STORES, "kmeans"])
def test_it_opens_whole(name, tmp_path):
    store = shutil.copytree(FOLDER / name, tmp_path / name)
    assert streamclust.verify(store, sample=None).passed
    (store / "clusters.tsv").unlink()
    streamclust.open(store).export(tmp_path / "out", format="tsv")
    assert (tmp_path / "out").read_text() == table_of(FOLDER / name)
    streamclust.classify(store, FOLDER / f"old.{STORES.get(name, ['tsv'])[0]}", tmp_path / "out")
    clusters = [
        [row["cluster_1"] for row in rows_of(t)]
        for t in (tmp_path / "out", FOLDER / name / "clusters.tsv")
    ]
    np.testing.assert_array_equal(*clusters)


@pytest.mark.parametrize("name", STORES)
def test_it_can_be_updated(name, tmp_path):
    """This fails if today's seeds are not those in the store."""
    suffix, options = STORES[name]
    old, new = FOLDER / f"old.{suffix}", FOLDER / f"new.{suffix}"
    streamclust.update(shutil.copytree(FOLDER / name, tmp_path / "updated"), new)
    whole = streamclust.cluster([old, new], tmp_path / "whole", **options)
    assert table_of(tmp_path / "updated") == table_of(whole.path)
    assert whole.clusters[0] < streamclust.open(FOLDER / name).clusters[0] + 5
