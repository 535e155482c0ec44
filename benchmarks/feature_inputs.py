"""The synthetic files that every feature is timed on, each written when it is first needed."""

import random
import shutil
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import anndata
import h5py
import numpy as np
import pandas
import scipy.io
import zarr
from xopen import xopen

import streamclust
from benchmarks.identity_inputs import nucleotides, peptides
from benchmarks.matrix_inputs import write_cells
from streamclust.synthetic import Families
from tests.samples import write_fasta


class Size(NamedTuple):
    proteins: int
    few: int  # for the exact searches, which are quadratic
    rows: int  # of COLUMNS values
    cells: int  # of 20,000 genes


SIZES = {
    "tiny": Size(100, 40, 1000, 40),
    "small": Size(2000, 300, 2000, 500),
    "large": Size(300_000, 2400, 300_000, 20_000),
}
COLUMNS, MODULES = 48, 40


class Inputs:
    """Each method writes the file of its name, with `_` for `.`, into the working folder."""

    def __init__(self, size, seed):
        self._size, self._seed = size, seed

    def provide(self, words):
        for word in words:
            if (write := getattr(self, word.replace(".", "_"), None)) and not Path(word).exists():
                write(Path(word))

    def _families(self, count):
        return Families(count // 8, 2, (50, 700), 0.3, 0.06, self._seed)

    def proteins_fa(self, path):
        proteins = self._families(self._size.proteins).proteins(self._size.proteins)
        with path.open("w") as fasta, open("labels.tsv", "w") as labels:
            for name, family, _, residues in proteins:
                lines = (residues[at : at + 60] for at in range(0, len(residues), 60))
                print(f">{name} a member of {family}", *lines, sep="\n", file=fasta)
                print(name, family, sep="\t", file=labels)

    def labels_tsv(self, _):
        self.provide(["proteins.fa"])

    def _compressed(self, source, path):
        self.provide([source])
        with open(source, "rb") as plain, xopen(path, "wb", 1) as packed:
            shutil.copyfileobj(plain, packed)

    def proteins_fa_gz(self, path):
        self._compressed("proteins.fa", path)

    proteins_fa_zst = proteins_fa_gz

    def new_fa(self, path):
        self._families(self._size.proteins).write(path, self._size.proteins // 10, draw=1)

    def few_fa(self, path):
        self._families(self._size.few).write(path, self._size.few)

    def queries_fa(self, path):
        self._families(self._size.few).write(path, self._size.few // 4, draw=1)

    def peptides_fa(self, path):
        write_fasta(path, peptides(random.Random(self._seed), 2 * self._size.proteins))

    def genes_fa(self, path):
        write_fasta(path, nucleotides(random.Random(self._seed), self._size.proteins // 10))

    def families(self, path):
        self.provide(["proteins.fa"])
        streamclust.cluster("proteins.fa", path, identity=[0.6, 0.9], memory="256M")

    def by_score(self, path):
        self.provide(["few.fa"])
        streamclust.cluster("few.fa", path, score=[200, 700])

    def _drawn(self, count, draw):
        centres = np.random.default_rng(self._seed).standard_normal((MODULES, COLUMNS), np.float32)
        generator = np.random.default_rng([self._seed, draw])
        noise = generator.standard_normal((count, COLUMNS), np.float32)
        return centres[generator.integers(MODULES, size=count)] / 2 + noise

    @cached_property
    def _frame(self):
        frame = pandas.DataFrame(self._drawn(self._size.rows, 0))
        return frame.rename(index="g{}".format, columns="t{}".format).rename_axis("gene")

    def rows_npy(self, path):
        np.save(path, self._frame.to_numpy().copy())

    def queries_npy(self, path):
        np.save(path, self._drawn(self._size.rows // 20, 1))

    def _table(self, path, frame, **options):
        frame.astype(float).round(4).to_csv(path, **options)

    def rows_tsv(self, path):
        self._table(path, self._frame, sep="\t")

    def gaps_csv(self, path):
        missing = np.random.default_rng(self._seed).random(self._frame.shape) < 0.02
        self._table(path, self._frame.mask(missing), na_rep="NA", quoting=0)

    def commas_csv(self, path):
        self._table(path, self._frame, sep=";", decimal=",")

    def wide_tsv(self, path):
        """As genes by cells are: thousands of columns."""
        values = self._frame.to_numpy().reshape(-1, 100 * COLUMNS)
        self._table(path, pandas.DataFrame(values).rename(columns="c{}".format), sep="\t")

    def rows_h5(self, path):
        with h5py.File(path, "w") as file:
            file.create_dataset("X", data=self._frame.to_numpy(), chunks=True)

    def rows_loom(self, path):
        with h5py.File(path, "w") as file:
            file.create_dataset("matrix", data=self._frame.to_numpy().T, chunks=(COLUMNS, 64))
            file["row_attrs/Gene"] = self._frame.columns.tolist()
            file["col_attrs/CellID"] = self._frame.index.tolist()

    def rows_zarr(self, path):
        zarr.save_array(path, self._frame.to_numpy().copy())

    def categories_tsv(self, path):
        categories = np.random.default_rng(self._seed).integers(200, size=(self._size.rows, 3))
        pairs = pandas.DataFrame(categories, self._frame.index).stack().droplevel(1)
        pairs.map("term {}".format).to_csv(path, sep="\t", header=False)

    def modules(self, path):
        self.provide(["rows.tsv"])
        streamclust.kmeans("rows.tsv", path, k=MODULES)

    def cells_h5ad(self, path):
        write_cells(path, self._size.cells)

    def _cells(self):
        self.provide(["cells.h5ad"])
        with h5py.File("cells.h5ad") as file:
            return anndata.io.read_elem(file["X"])

    def columns_h5ad(self, path):
        anndata.AnnData(self._cells().tocsc()).write_h5ad(path)

    def cells_mtx(self, path):
        scipy.io.mmwrite(path, self._cells().astype(np.int32))
