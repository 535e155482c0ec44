import signal

import pytest

import streamclust
from streamclust.synthetic import Families
from tests import plain_loops

# Started in the background, we ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def families(tmp_path_factory):
    """600 short proteins that make about 20 clusters and 100 subclusters at --score 90,230."""
    path = tmp_path_factory.mktemp("families") / "families.fa"
    Families(12, 5, lengths=(50, 110), member_rate=0.15).write(path, 600)
    return path


@pytest.fixture(scope="session")
def families_table(families):
    return plain_loops.expected_table(families, [90, 230])


@pytest.fixture(scope="session", params=["hdf5", "zarr"])
def families_store(request, families, tmp_path_factory):
    """Of several runs. Shared between tests, which must not change it."""
    path = tmp_path_factory.mktemp("store")
    options = {"buffer": "12K", "block_size": "512B", "store_format": request.param}
    return streamclust.cluster(families, path, score=[90, 230], **options)


@pytest.fixture
def eager_commits(monkeypatch):
    """At every chance."""
    monkeypatch.setattr("streamclust.store.writer.COMMIT_SECONDS", 0)
    monkeypatch.setattr("streamclust.store.writer.COMMIT_SPACING", 0)
