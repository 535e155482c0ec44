import numpy as np

from streamclust.results import tsv


def test_numbers_are_spelled_as_repr_spells_them():
    random = np.random.default_rng(0)
    edges = [0.0, -0.0, 1.0, 1e-4, 9.99e-5, 1e15, 1e16, 1e100, 5e-324, 0.1 + 0.2]
    floats = np.append(edges, random.normal(size=20_000) * 10.0 ** random.integers(-9, 20, 20_000))
    for numbers in (
        floats,
        floats[10:].astype(np.float32),
        np.arange(-5, 2**62, 2**57),
        floats[:0],
    ):
        assert tsv.spelled(numbers) == [repr(number).encode() for number in numbers.tolist()]


def test_a_table_reads_back_however_it_is_cut():
    columns = {"id": ["NA", "0042", "é"], "cluster_1": [0, 1, 0], "distance_1": [0.0, 1e-9, 0.1]}
    ids, *numbers = columns.values()
    text = tsv.header_row(columns) + tsv.rows([[i.encode() for i in ids], *map(np.array, numbers)])
    for size in range(1, len(text) + 1):
        chunks = (text[at : at + size] for at in range(0, len(text), size))
        read = list(map(tsv.typed, tsv.read_columns(chunks)))
        assert {name: [c for some in read for c in some[name]] for name in columns} == columns
