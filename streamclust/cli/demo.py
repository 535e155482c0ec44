"""`demo`: a whole run on synthetic families, small enough to read."""

import shlex
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import click

import streamclust
from streamclust.api.options import flags_of
from streamclust.errors import UsageError
from streamclust.synthetic import Families

_FAMILIES, _RECORDS = Families(families=5), 2000
_OPTIONS: dict[str, Any] = {"score": "200,700", "buffer": "128K", "block_size": "4K", "keep": "all"}
_FILES = "synthetic.fa", "synthetic.labels.tsv", "store"
_HELD_OUT, _TEST_FILES = 200, ("held-out.fa", "held-out.labels.tsv", "classified.tsv")


def _hierarchy(result: "streamclust.Clustering") -> list[str]:
    """Each cluster and its subclusters, with the true labels of their records."""
    found: dict[tuple[int, ...], Counter[str]] = defaultdict(Counter)
    leaders = {}
    for row, protein in zip(result.assignments(), _FAMILIES.proteins(_RECORDS), strict=True):
        path = row["cluster_1"], row["cluster_2"]
        for level, label in enumerate((protein.family, protein.subfamily), 1):
            found[path[:level]][label] += 1
            leaders[path[:level]] = row[f"leader_{level}"]
    return [
        f"{('cluster', '  subcluster')[len(path) - 1] + ' ' + str(path[-1]):16}"
        f"leader {leaders[path]:10}{labels.total():5} records, labelled {', '.join(labels)}"
        for path, labels in sorted(found.items())
    ]


def _show(*words: object) -> None:
    click.echo(f"$ streamclust {shlex.join(map(str, words))}")


def run_demo(folder: Path) -> None:
    fasta, labels, store = (folder / name for name in _FILES)
    ours = fasta.is_file() and b" synthetic F" in fasta.read_bytes()[:40]
    if not ours and any(path.exists() for path in (folder / name for name in _FILES + _TEST_FILES)):
        raise UsageError(f"the demo would overwrite files in {folder}; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    _FAMILIES.write(fasta, _RECORDS, labels)
    click.echo(
        f"Made {_RECORDS:,} synthetic proteins: {_FAMILIES.families} families of "
        f"{_FAMILIES.subfamilies} subfamilies, labelled in {labels}.\n"
        "The small buffer keeps them from fitting in memory, which is the paper's case 2.\n"
    )
    _show("cluster", fasta, "-o", store, *flags_of(_OPTIONS))
    result = streamclust.cluster(fasta, store, force=True, progress=sys.stderr.isatty(), **_OPTIONS)
    click.echo("\n".join([result.summary(), "", *_hierarchy(result)]))
    click.echo(f"\nLook at {store / 'clusters.tsv'}, and at both levels' HDF5 parts beside it.")
    _classify_held_out(folder, store, labels)


def _classify_held_out(folder: Path, store: Path, labels: Path) -> None:
    queries, truth, output = (folder / name for name in _TEST_FILES)
    _FAMILIES.write(queries, _HELD_OUT, truth, draw=1)
    options: dict[str, Any] = {
        "method": "subleader-members",
        "labels": labels,
        "truth": truth,
        "label_column": "subfamily",
    }
    click.echo(f"\nNow {_HELD_OUT} held-out proteins of the same families are classified.\n")
    _show("classify", store, queries, "-o", output, *flags_of(options))
    click.echo(streamclust.classify(store, queries, output, **options).summary())
