import random
from collections import Counter
from fractions import Fraction
from math import comb

import numpy as np
import pytest

import streamclust
from streamclust.results.hypergeometric import at_least
from tests import plain_rows as plain
from tests.commands import run
from tests.samples import io_line, public_data, rows_of


def exact_tail(hits, drawn, marked, total):
    ways = sum(comb(marked, n) * comb(total - marked, drawn - n) for n in range(hits, drawn + 1))
    return float(Fraction(ways, comb(total, drawn)))


@pytest.mark.parametrize("total", [1, 7, 60, 1500])
def test_the_tail_is_exact(total):
    generator, cases = random.Random(total), []
    for _ in range(60):
        drawn, marked = generator.randint(1, total), generator.randint(1, total)
        cases.append(
            (generator.randint(max(drawn + marked - total, 1), min(drawn, marked)), drawn, marked)
        )
    expected = [exact_tail(*case, total) for case in cases]
    assert at_least(*np.array(cases).T, total) == pytest.approx(expected, rel=1e-9, abs=1e-300)


def expected_rows(clusters, sets):
    sizes, rows = Counter(clusters), {}
    for name, genes in sets.items():
        for cluster, count in Counter(clusters[gene] for gene in genes).items():
            p = exact_tail(count, sizes[cluster], len(genes), len(clusters))
            rows[cluster, name] = [count, sizes[cluster], count / sizes[cluster], len(genes), p]
    rising = sorted(row[-1] for row in rows.values())
    for row in rows.values():
        later = (
            p * len(sizes) * len(sets) / rank for rank, p in enumerate(rising, 1) if p >= row[-1]
        )
        row.append(min(1, *later))
    return rows


def annotation_text(form, sets):
    pairs = [(gene, name) for name, genes in sets.items() for gene in [*genes, genes[0], "absent"]]
    if form == "gmt":
        return "".join(
            "\t".join([name, "", *map(str, genes)]) + "\n" for name, genes in sets.items()
        )
    if form == "sgd":
        return "".join(f"Y{g}\t{g}\tS000000001\tP\t{n[:-7]}\tGO:1\tORF\n" for g, n in pairs)
    if form == "wide":
        return ",term,gene\n0,NA,1\n" + "".join(f'0,"{name}",{gene}\n' for gene, name in pairs)
    return "".join(f"{gene}\t{name}\n" for gene, name in pairs)


@pytest.mark.parametrize("form", ["gmt", "sgd", "table", "wide"])
@pytest.mark.parametrize("level", [None, 2])
def test_the_table_is_the_plain_calculation(form, level, tmp_path):
    rows, store = plain.blobs(200, 3), tmp_path / "s"
    if level:
        streamclust.cluster(rows, store, distance=[2.5, 1.2])
    else:
        streamclust.kmeans(rows, store, k=5)
    clusters = [row[f"cluster_{level or 1}"] for row in streamclust.open(store).assignments()]
    sets = {
        f"set {n}, a (GO:1)": np.argsort(rows[:, n % 3])[n : 9 * n + 5].tolist() for n in range(12)
    }
    (tmp_path / "sets").write_text(annotation_text(form, sets))
    column = "term" if form == "wide" else None
    streamclust.enrich(store, tmp_path / "sets", tmp_path / "out", level=level, label_column=column)
    table = [list(row.values()) for row in rows_of(tmp_path / "out")]
    found = {
        (int(row[0]), row[1]): pytest.approx(list(map(float, row[2:])), 1e-9, 0) for row in table
    }
    assert found == expected_rows(clusters, sets)
    assert table == sorted(table, key=lambda row: (int(row[0]), float(row[6])))


def test_many_pairs_go_through_the_disk(tmp_path):
    streamclust.cluster(np.arange(30_000) // 2, tmp_path / "s", distance=0)
    (tmp_path / "sets").write_text(
        "".join(f"{g}\tc{(g + n) % 50}\n" for g in range(30_000) for n in (0, 1))
    )
    small = streamclust.enrich(tmp_path / "s", tmp_path / "sets", tmp_path / "a", memory="32M")
    streamclust.enrich(tmp_path / "s", tmp_path / "sets", tmp_path / "b")
    assert io_line(small.stats, "joins")[1]
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    assert Counter(row["count"] for row in rows_of(tmp_path / "a")) == {"1": 30_000, "2": 15_000}


def test_annotations_of_other_genes_are_an_error(tmp_path):
    streamclust.kmeans(np.eye(3), tmp_path / "s", k=2)
    (tmp_path / "sets").write_text("a\tb\nc\td\n")
    with pytest.raises(
        streamclust.InputError, match=r"names none of the clustered IDs, such as [012];"
    ):
        streamclust.enrich(tmp_path / "s", tmp_path / "sets", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_yeast_has_a_cluster_of_ribosomal_genes(tmp_path):
    store = streamclust.kmeans(public_data("expression/yeast.tsv"), tmp_path / "s", k=30)
    run(
        "enrich",
        store.store.path,
        public_data("expression/go_slim_mapping.tab.gz"),
        "-o",
        tmp_path / "out",
    )
    rows = [
        row for row in rows_of(tmp_path / "out") if "constituent of ribosome" in row["category"]
    ]
    assert min(float(row["q_value"]) for row in rows) < 1e-15
