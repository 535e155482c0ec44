"""Random files in random dialects read back as written, and mutated ones never crash a reader."""

import csv
import random

import numpy as np
import pytest

from tests import fuzzing
from tests.matrices import read
from tests.readers.test_fasta import read_paths
from tests.samples import random_protein

NAME_LETTERS = "abcXYZ019_-./|:éß基ж"


def random_name(generator, letters=NAME_LETTERS):
    return (
        generator.choice("gé基")
        + "".join(generator.choices(letters, k=generator.randint(0, 9)))
        + "x"
    )


@pytest.mark.parametrize("name", fuzzing.READERS)
def test_a_short_fuzzing_run(name, tmp_path):
    outcomes, faults = fuzzing.fuzz(name, 400, 0, tmp_path)
    assert not faults
    assert outcomes["read"]
    assert outcomes["refused"] or name == "index"  # without which the file is read whole


@pytest.mark.parametrize("seed", range(60))
def test_tables_in_any_dialect(seed, tmp_path):
    generator = random.Random(seed)
    shape = generator.choice([1, 2, 7, 300]), generator.choice([1, 2, 9, 80])
    values = np.random.default_rng(seed).normal(size=shape) * 10.0 ** generator.randint(-8, 8)
    ids = [random_name(generator, NAME_LETTERS + ' ,;"') for _ in values]
    columns = [f"{random_name(generator)}{n}" for n in range(shape[1])]
    separator = generator.choice("\t,;")
    quoting = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    mark = "." if separator == "," else generator.choice(".,")
    with (tmp_path / "in").open(
        "w", encoding=generator.choice(["utf-8", "utf-8-sig"]), newline=""
    ) as file:
        writer = csv.writer(
            file,
            delimiter=separator,
            quoting=quoting,
            lineterminator=generator.choice(["\n", "\r\n"]),
        )
        writer.writerows([["A title"], []] * generator.randint(0, 1))
        writer.writerow([generator.choice(["", "Gene", "ID"]), *columns])
        for name, row in zip(ids, values.tolist(), strict=True):
            writer.writerow([name, *(repr(value).replace(".", mark) for value in row)])
    found = read(tmp_path / "in")
    assert (found.ids, found.columns, found.values.tolist()) == (ids, columns, values.tolist())


@pytest.mark.parametrize("seed", range(30))
def test_fasta_in_any_layout(seed, tmp_path):
    generator, lines, records = random.Random(seed), [], []
    for _ in range(generator.choice([1, 5, 900])):
        header = " ".join(random_name(generator) for _ in range(generator.randint(1, 3)))
        residues = random_protein(generator, generator.choice([1, 2, 60, 400]))
        residues, width = generator.choice([residues, residues.lower()]), generator.randint(1, 90)
        lines += [generator.choice([">", "> "]) + header, *[""] * generator.randint(0, 1)]
        lines += [
            residues[at : at + width] + generator.choice(["", " "])
            for at in range(0, len(residues), width)
        ]
        records.append((header, residues))
    (tmp_path / "in").write_bytes(generator.choice(["\n", "\r\n", "\r"]).join(lines).encode())
    assert read_paths(tmp_path / "in") == (records, [])


@pytest.mark.parametrize("seed", range(24))
def test_missing_values_far_into_a_table(seed, tmp_path, monkeypatch):
    """Past its first lines, the fast parser takes the spellings that the careful one has met."""
    monkeypatch.setattr("streamclust.readers.matrices.table_parser.PIECE_ROWS", 20)
    generator, separator = random.Random(seed), "\t,; "[seed % 4]
    values = np.random.default_rng(seed).normal(size=(400, 7)).round(3)
    spellings = generator.sample(["NA", "null", "#N/A", *[""] * (separator != " ")], 2)
    notes, padding = [[], ["kinase"]][seed // 4 % 2], [""] * (seed // 8 * (separator != " "))
    lines = [["gene", *(f"s{n}" for n in range(7)), *["description"] * len(notes)]]
    for number, row in enumerate(values):
        row[generator.sample(range(7), generator.randrange(4))] = np.nan
        cells = (generator.choice(spellings) if v != v else repr(v) for v in row.tolist())
        mark = "," if separator == ";" else "."
        lines.append([f"g{number}", *(cell.replace(".", mark) for cell in cells), *notes, *padding])
    (tmp_path / "in").write_text("".join(separator.join(line) + "\n" for line in lines))
    filled = np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)
    np.testing.assert_allclose(read(tmp_path / "in").values, filled, atol=1e-12)
