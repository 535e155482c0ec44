"""Mutated files must be read, or refused with one of our own errors.

python -m tests.fuzzing COUNT [SEED] tries that many for each reader.
"""

import io
import random
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from streamclust import StreamclustError
from streamclust.readers.annotations import Annotations
from streamclust.readers.labels import Labels
from streamclust.readers.selection import Selection
from streamclust.readers.sequences import Sequences
from streamclust.readers.source import Source
from streamclust.runtime.accountant import Line
from streamclust.store.folder import PartFolder
from streamclust.store.id_table import IdTable
from tests.matrices import read
from tests.readers.test_fasta import SAVED_AS
from tests.readers.test_tables import FORMS, MISSING
from tests.samples import sorter_in

TOKENS = [
    *'\t,;| \n\r"#>!*-.0919eE%',
    "",
    "\n\n",
    '""',
    "NA",
    "nan",
    "inf",
    "1e400",
    "1,5",
    "1.000,5",
]
TOKENS += [
    "id",
    "gene",
    "GID",
    "#1.2\n",
    "#1.3\n",
    "\u0663",
    "\u00b2",
    "\u00a0",
    "\ufeff",
    "\u2028",
    "9" * 30,
]
FASTA = b">a first\nMKVLAAGIVA\nLLLAAG\n>b\nWWHHEE\n"


def mutated(sample, generator):
    for _ in range(generator.choice([1, 1, 2, 4, 9])):
        at, lines = generator.randint(0, len(sample)), sample.split(b"\n")
        token, line = generator.choice(TOKENS).encode(), generator.randrange(len(lines))
        sample = generator.choice(
            [
                sample[:at] + token + sample[at:],
                sample[:at] + token + sample[at + generator.randint(1, 9) :],
                sample[:at] + generator.randbytes(1) + sample[at + 1 :],
                sample[:at] if generator.random() < 0.5 else sample[at:],
                sample.replace(generator.choice(TOKENS).encode() or b"1", token),
                b"\n".join(lines[:line] + lines[line + 1 :]),
                b"\n".join([*lines[:line], generator.choice(lines), *lines[line:]]),
            ]
        )
    return sample


def table_for(path):
    return IdTable(PartFolder(path.parent / "scratch", "hdf5"), 1 << 20, Line(512))


def sequences(path, selection=None):
    with closing(Sequences([Source(path, None)], 10_000, Line(512), selection)) as reader:
        for piece in reader.read(rejected := io.BytesIO()):
            assert all(piece.ids())
            assert all(r.translate(None, b"*.-").isalpha() for r in piece.ragged["data"].tolist())
    assert all(row.count(b"\t") == 3 for row in rejected.getvalue().split(b"\n")[:-1])


def indexed(path, _):
    (fasta := path.with_name("in.fa")).write_bytes(FASTA)
    path.replace(f"{fasta}.fai")
    selection = Selection(
        "ids", [(1, "b")], PartFolder(path.parent / "scratch", "hdf5"), 1 << 20, Line(512)
    )
    with closing(Sequences([Source(fasta, None)], 10_000, Line(512), selection)) as reader:
        assert [r for p in reader.read(None) for r in p.ragged["data"].tolist()] == [b"WWHHEE"]


def matrix(path, generator):
    choices = [
        {},
        {},
        {"transpose": True},
        {"standardize": True},
        {"header": generator.random() < 0.5},
        {"columns": "2-"},
        {"id_column": "none"},
    ]
    found = read(path, **generator.choice(choices))
    assert np.isfinite(found.values).all()
    assert found.values.shape == (len(found.ids), len(found.columns))
    assert all(name and "\t" not in name for name in found.ids)
    assert all(len(row) == 4 for row in found.rejections)


def labels(path, generator):
    column = generator.choice([None, None, "class"])
    labels = Labels(sorter_in(path.parent / "scratch"), 1 << 20, Line(512))
    found = labels.read(Source(path, None), column, Line(512), of_rows=False).of([b"a", b"b"])
    assert not any(b"\t" in label or b"\n" in label for label in found)


def annotations(path, generator):
    column = generator.choice([None, None, "class"])
    Annotations(Source(path, None), column, table_for(path), Line(512), 1 << 20).of([b"a", b"b"])


def npy_bytes():
    np.save(file := io.BytesIO(), np.eye(3))
    return file.getvalue()


LABELS = [b"a\tx\nb\ty\n", b'My labels\nid,size,class\n"a",1,"x, y"\nb,2,z\n', b"a x\nb y\n"]
READERS = {
    "fasta": (lambda path, _: sequences(path), list(SAVED_AS.values())),
    "index": (indexed, [b"a\t16\t9\t10\t11\nb\t6\t30\t6\t7\n"]),
    "table": (
        matrix,
        [
            t.replace("|", s).encode()
            for t in [*FORMS.values(), MISSING, "1|2.5\n3|4\n"]
            if len(t) < 999
            for s in "\t,; "
        ],
    ),
    "market": (
        matrix,
        [
            b"%%MatrixMarket matrix coordinate real symmetric\n% x\n3 3 2\n1 1 2.5\n3 2 -1\n",
            b"%%MatrixMarket matrix array integer general\n2 2\n1\n2\n3\n4\n",
        ],
    ),
    "npy": (matrix, [npy_bytes()]),
    "labels": (labels, LABELS),
    "annotations": (
        annotations,
        [*LABELS, b"s\tna\ta\tb\nt\tna\tb\n", b"a\tA\tS000000001\tP\tx\tGO:1\tORF\n"],
    ),
}


def fuzz(name, count, seed, folder):
    """How many were read and refused, and an example of each other outcome."""
    generator, (reader, samples) = random.Random(f"{name}{seed}"), READERS[name]
    outcomes, faults = Counter(), {}
    for _ in range(count):
        (path := folder / "in").write_bytes(
            content := mutated(generator.choice(samples), generator)
        )
        try:
            reader(path, generator)
            outcomes["read"] += 1
        except StreamclustError:
            outcomes["refused"] += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            faults.setdefault(f"{type(error).__name__} at {place.filename}:{place.lineno}", content)
    return outcomes, faults


if __name__ == "__main__":
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as home:
        for each in READERS:
            tally, found = fuzz(each, int(sys.argv[1]), sys.argv[2:], Path(home))
            print(
                each,
                dict(tally),
                *(f"\n  {fault}: {text[:300]}" for fault, text in found.items()),
                flush=True,
            )
