"""Inputs for tests."""

import csv
from pathlib import Path

import pytest

from streamclust.runtime.memory import MemoryPlan
from streamclust.store.folder import PartFolder
from streamclust.store.runs import Sorter

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def public_data(name):
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"the public data file {name} is not beside this checkout")
    return SHARED_DATA / name


def write_fasta(path, sequences):
    """From residues, or from (header, residues) pairs."""
    pairs = (
        item if isinstance(item, tuple) else (f"r{n}", item) for n, item in enumerate(sequences)
    )
    with path.open("w") as file:
        file.writelines(f">{header}\n{residues}\n" for header, residues in pairs)
    return path


def random_protein(random, length, letters=AMINO_ACIDS):
    return "".join(random.choices(letters, k=length))


def related_proteins(random, count, longest, letters=AMINO_ACIDS):
    """A hard mix: strangers, copies, fragments, and relatives with short and long gaps."""
    made = []
    for _ in range(count):
        if not made or random.random() < 0.2:
            made.append(random_protein(random, random.randint(1, longest), letters))
            continue
        residues = random.choice(made)
        for _ in range(random.choice([0, 1, 3, 10, 30])):
            at = random.randrange(len(residues))
            lost, gained = random.choices([0, 1, 1, 2, 25], k=2)
            edited = residues[:at] + random_protein(random, gained, letters) + residues[at + lost :]
            residues = edited or residues
        made.append(residues)
    return made


def io_line(stats, term, what=""):
    """Blocks (read, written, predicted), summed over the matching lines of a report."""
    lines = [x for x in stats["io"]["lines"] if x["term"] == term and what in x["what"]]
    return tuple(sum(line[key] for line in lines) for key in ("read", "written", "predicted"))


def table_of(store):
    return (store / "clusters.tsv").read_text()


def rows_of(table):
    with table.open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def contents(store):
    files = (path for path in store.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(store): path.read_bytes() for path in files}


def sorter_in(folder, share=1 << 20):
    return Sorter(PartFolder(folder, "hdf5"), MemoryPlan(share, share, 1, share))
