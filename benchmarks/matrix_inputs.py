"""Matrices for the benchmarks: Swiss-Prot's composition, and two that are larger than the cap."""

import h5py
import numpy as np


def composition(fasta):
    """Each sequence's 20 residue percentages, as float32."""
    letters, rows = list(b"ACDEFGHIKLMNPQRSTVWY"), []
    for record in fasta.read_bytes().split(b"\n>"):
        residues = np.frombuffer(record.partition(b"\n")[2].replace(b"\n", b""), np.uint8)
        rows.append(100 * np.bincount(residues, minlength=128)[letters] / len(residues))
    return np.array(rows, np.float32)


def write_dense(path, rows=1_000_000, columns=512, clusters=20):
    """Overlapping Gaussian clusters, as a float32 .npy."""
    random = np.random.default_rng(1)
    centres = 0.25 * random.standard_normal((clusters, columns), np.float32)
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (rows, columns)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, rows, 10_000):
            noise = random.standard_normal((min(10_000, rows - start), columns), np.float32)
            (centres[random.integers(clusters, size=len(noise))] + noise).tofile(file)


def write_cells(path, cells=250_000, genes=20_000, kinds=20, counts=600):
    """Counts drawn from a few expression profiles, as a CSR .h5ad."""
    random = np.random.default_rng(2)
    profiles = random.lognormal(0, 1.5, genes) * random.lognormal(0, 1, (kinds, genes))
    wheels = (profiles / profiles.sum(axis=1, keepdims=True)).cumsum(axis=1)
    with h5py.File(path, "w") as file:
        for table, prefix, count in (("obs", "cell", cells), ("var", "gene", genes)):
            file[f"{table}/_index"] = [f"{prefix}-{number}" for number in range(count)]
        matrix = file.create_group("X")
        matrix.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0"})
        matrix.attrs["shape"] = cells, genes
        arrays = [
            matrix.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(1 << 16,))
            for name, dtype in (("data", "f4"), ("indices", "i4"))
        ]
        lengths = [[0]]
        for start in range(0, cells, 1000):
            chosen = random.integers(kinds, size=min(1000, cells - start))
            reads = [
                row * genes + wheels[kind, :-1].searchsorted(random.random(counts))
                for row, kind in enumerate(chosen)
            ]
            places, values = np.unique(reads, return_counts=True)
            lengths.append(np.bincount(places // genes, minlength=len(chosen)))
            for array, more in zip(arrays, (values, places % genes), strict=True):
                array.resize((len(array) + len(more),))
                array[-len(more) :] = more
        matrix["indptr"] = np.concatenate(lengths).cumsum()
