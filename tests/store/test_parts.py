"""Parts, and the runs made of them."""

import json
import random
import shutil

import h5py
import numpy as np
import pytest
import zarr

import streamclust
from streamclust.batch import Batch, Ragged
from streamclust.runtime.accountant import Line
from streamclust.runtime.memory import MemoryPlan
from streamclust.store.folder import PartFolder
from streamclust.store.runs import Sorter, merge_schedule
from tests.plain_loops import read_fasta

KEY = ["a", "b", "number"]


def random_rows(generator, count):
    spread = generator.choice([1, 3, 300])
    return [
        (generator.randrange(spread), generator.randrange(4), number, generator.randbytes(size))
        for number, size in enumerate(generator.choices([0, 1, 30, 700], k=count))
    ]


def batch_of(rows):
    *keys, data = zip(*rows, strict=True)
    return Batch(dict(zip(KEY, map(np.array, keys), strict=True)), {"data": Ragged.of(data)})


def rows_of(pieces):
    return [
        row
        for p in pieces
        for row in zip(*(p.fields[k].tolist() for k in KEY), p.ragged["data"].tolist(), strict=True)
    ]


@pytest.mark.parametrize("store_format", ["hdf5", "zarr"])
@pytest.mark.parametrize("seed", range(12))
def test_selecting_finds_every_match_and_reads_what_it_predicts(seed, store_format, tmp_path):
    generator = random.Random(seed)
    rows = sorted(random_rows(generator, generator.choice([1, 8, 9, 300])))
    folder, line = PartFolder(tmp_path, store_format), Line(256)
    part = folder.write("run", batch_of(rows).pieces(generator.choice([1, 5000])), KEY, line)
    assert rows_of(folder.scan(part, line, 2000)) == rows
    wanted = {row[:2] for row in generator.choices(rows, k=3)} | {(0, 9), (999, 0)}
    fields, line = dict(zip("ab", np.array(list(wanted)).T, strict=True)), Line(256)
    assert rows_of(folder.select([part], fields, line, 2000)) == [
        r for r in rows if r[:2] in wanted
    ]
    assert line.read == line.predicted


@pytest.mark.parametrize("seed", range(12))
def test_sorting_through_runs(seed, tmp_path):
    generator = random.Random(seed)
    rows, line = random_rows(generator, generator.randint(3000, 6000)), Line(1024)
    share = generator.choice([30_000, 420_000])
    sorter = Sorter(PartFolder(tmp_path, "hdf5"), MemoryPlan(share, share, 1, share))
    assert rows_of(sorter.sort(batch_of(rows).pieces(9000), KEY, line)) == sorted(rows)
    assert line.read > 0
    assert line.read + line.written == line.predicted
    assert not list(tmp_path.rglob("*.h5"))


@pytest.mark.parametrize(
    ("runs", "fan_in", "schedule"), [(4, 4, []), (5, 4, [2]), (7, 4, [4]), (8, 4, [2, 4])]
)
def test_no_more_runs_are_rewritten_than_must_be(runs, fan_in, schedule):
    assert merge_schedule(runs, fan_in) == schedule


def test_the_plain_libraries_open_every_run(families_store, families):
    found = []
    for path in families_store.path.glob("level-2/*"):
        part = h5py.File(path) if path.suffix == ".h5" else zarr.open_group(path, mode="r")
        index = dict(zip(part.attrs["columns"], part["index"][:].T, strict=True))
        residues = np.split(part["data"][:], index["data_length"].cumsum()[:-1])
        found += zip(index["number"], (r.tobytes().decode() for r in residues), strict=True)
    assert [residues for _, residues in sorted(found)] == [r for _, r in read_fasta(families)]


def flip_a_residue(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"synthetic")] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [flip_a_residue, lambda path: path.write_bytes(path.read_bytes()[:-9]), lambda p: p.unlink()],
    ids=["altered", "truncated", "missing"],
)
def test_a_damaged_part_is_an_error_that_names_it(damage, families_store, tmp_path):
    store = shutil.copytree(families_store.path, tmp_path / "copy")
    [part] = store.glob("level-2/run-00002.*")
    damage(part if part.is_file() else part / "header" / "c.0")
    with pytest.raises(streamclust.StoreError, match=f"cannot read the part {part}"):
        streamclust.open(store).export(tmp_path / "out.fa", format="fasta", records="all")
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


def test_a_newer_format_is_refused(families_store, tmp_path):
    manifest = json.loads((families_store.path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(streamclust.StoreError, match="format version 99"):
        streamclust.open(tmp_path)
