import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import streamclust
from streamclust.runtime.sizes import MIB
from tests import plain_rows as plain
from tests.commands import run
from tests.plain_loops import read_fasta
from tests.samples import write_fasta

MARKUP = "<img/src=http://127.0.0.1:9/x/onerror=alert(1)>$x^$"
BLOCKS = "Disk blocks, predicted and measured"


@pytest.fixture
def browse(tmp_path):
    """Opens the report on something, and gives the page with the names of its figures."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests = []
        complaints = []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))

        def opened(subject):
            streamclust.report(subject, file := tmp_path / "report.html")
            page.goto(file.as_uri())
            figures = page.locator("figure").all()
            assert all(figure.locator("svg").bounding_box()["height"] > 80 for figure in figures)
            assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
            assert not complaints
            assert not page.locator("img, script").count()
            return page, [figure.get_attribute("aria-label") for figure in figures]

        yield opened


def test_a_store_of_sequences(browse, families, tmp_path):
    fasta = write_fasta(tmp_path / "in.fa", [(MARKUP, r) for _, r in read_fasta(families)])
    store = streamclust.cluster(fasta, tmp_path / "s", score=[90, 230], buffer="9K")
    page, figures = browse(store)
    assert figures == ["Cluster sizes", "How close members are", BLOCKS]
    clusters = np.array([(row["cluster_1"], row["cluster_2"]) for row in store.assignments()])
    sizes = np.bincount(clusters[:, 0])
    expected = [
        [str(n), str(sizes[n]), MARKUP, str(len(set(clusters[clusters[:, 0] == n, 1])))]
        for n in np.argsort(-sizes, kind="stable")[:20]
    ]
    assert [row.split("\t")[:4] for row in page.locator("tr").all_inner_texts()[1:]] == expected


def test_a_kmeans_store(browse, tmp_path):
    np.savetxt(
        tmp_path / "in",
        plain.blobs(300, 3),
        header="<b>x</b> $y^$ 基因",
        comments="",
        encoding="utf-8",
    )
    page, figures = browse(streamclust.kmeans(tmp_path / "in", tmp_path / "s", k=6))
    assert figures[2:] == ["Expression profiles", "Heat map", "TWCV by generation", BLOCKS]
    assert {"<b>x</b>", "$y^$", "基因"} <= set(page.locator("svg text").all_text_contents())


def test_an_experiment(browse, families, tmp_path):
    (tmp_path / "labels").write_text(
        "".join(f"{name}\t{n % 2}\n" for n, (name, _) in enumerate(read_fasta(families)))
    )
    page, figures = browse(
        streamclust.experiment(
            families, tmp_path / "e", score=[90, 230], labels=tmp_path / "labels"
        )
    )
    assert figures == ["Accuracy against cost", BLOCKS]
    assert page.locator("tr").count() == 11


@pytest.mark.parametrize(
    ("rows", "options"),
    [(np.ones((1, 1)), {}), (plain.counts(90, 400), {}), (np.eye(5), {"keep": "prototypes"})],
)
def test_odd_stores(rows, options, tmp_path):
    streamclust.report(
        streamclust.cluster(rows, tmp_path / "s", distance=[9, 1], **options), os.devnull
    )
    streamclust.report(
        streamclust.kmeans(rows, tmp_path / "k", k=3, **options), tmp_path / "k.html"
    )
    assert "Cluster sizes" in (tmp_path / "k.html").read_text()


def test_a_million_clusters_make_a_small_page(tmp_path):
    """No record passes this score, even against itself."""
    (tmp_path / "in.fa").write_bytes(b"".join(b">p%d\nMKV\n" % n for n in range(1_000_000)))
    assert streamclust.cluster(tmp_path / "in.fa", tmp_path / "s", score=500).clusters == [
        1_000_000
    ]
    assert (
        run("report", tmp_path / "s", "-o", tmp_path / "out", "--memory", "256M").peak <= 256 * MIB
    )
    assert "1,000,000" in (tmp_path / "out").read_text()
    assert (tmp_path / "out").stat().st_size < 200_000
