"""Parts, and the runs made of them."""

import json
import random
import shutil
from contextlib import nullcontext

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
    part = folder.write("run", batch_of(rows).pieces(generator.choice([1, 5000])), KEY[0], line)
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


def zero_a_chunk(part, _):
    with h5py.File(part) as file:
        chunk = file["header"].id.get_chunk_info(0)
    with part.open("r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))


def rewrite_a_value(part, _):
    with h5py.File(part, "r+") if part.is_file() else nullcontext(zarr.open_group(part)) as root:
        root["data"][3] = ord("W") if root["data"][3] != ord("W") else ord("A")


def swap_in_a_twin(part, other):
    """The same records and sizes, under other scores."""
    shutil.rmtree(part) if part.is_dir() else part.unlink()
    other.rename(part)


def drop_metadata(part, _):
    (part / "header" / "zarr.json").unlink()


@pytest.mark.parametrize(
    ("suffix", "damage", "seen_by_a_lookup"),
    [
        ("h5", zero_a_chunk, True),
        ("h5", swap_in_a_twin, True),
        ("h5", rewrite_a_value, True),
        ("zarr", swap_in_a_twin, True),
        ("zarr", drop_metadata, True),
        ("zarr", rewrite_a_value, False),
    ],
)
def test_damage_that_chunk_checksums_miss(suffix, damage, seen_by_a_lookup, families, tmp_path):
    store, twin = (
        streamclust.cluster(
            families, tmp_path / f"{n}.{suffix}", score=90, gap_open=n, block_size=512
        )
        for n in (12, 14)
    )
    name = f"level-1/run-00000.{suffix}"
    damage(store.path / name, twin.path / name)
    uses = [
        lambda: streamclust.verify(store),
        lambda: streamclust.classify(store, families, tmp_path / "out"),
    ]
    for use in uses + [lambda: list(store.members(0))] * seen_by_a_lookup:
        with pytest.raises(
            streamclust.StoreError, match=f"cannot read the part {store.path / name}"
        ):
            use()


def test_verify_reads_every_byte_of_every_array(families, tmp_path):
    store = streamclust.cluster(families, tmp_path / "s.zarr", identity=0.6, block_size=512)
    for chunk in store.path.rglob("c.0*"):
        sound = chunk.read_bytes()
        chunk.write_bytes(bytes([sound[0] ^ 1]) + sound[1:])
        with pytest.raises(streamclust.StoreError, match=chunk.parents[1].name):
            streamclust.verify(store)
        chunk.write_bytes(sound)


def test_rows_of_real_zeros_are_no_damage(tmp_path):
    store = streamclust.cluster(np.repeat([0, 5], 900), tmp_path / "s", distance=1, block_size=512)
    assert len(list(store.members(0))) == 900


def test_a_newer_format_is_refused(families_store, tmp_path):
    manifest = json.loads((families_store.path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(streamclust.StoreError, match="format version 99"):
        streamclust.open(tmp_path)
