"""Adding records to a finished store."""

import itertools
import json
import random

import numpy as np
import pytest

import streamclust
from streamclust import InputError, StoreError, UsageError
from streamclust.api import updating
from streamclust.leaders.leader_pass import LeaderPass
from streamclust.synthetic import Families
from tests import plain_rows
from tests.commands import refusal, run
from tests.samples import contents, random_protein, related_proteins, table_of, write_fasta

PROTEINS = [
    (p.id, p.residues) for p in Families(8, 4, lengths=(50, 110), member_rate=0.15).proteins(400)
]
SCORE = {"score": [90, 230]}


def split(folder, records, *cuts):
    bounds = itertools.pairwise([0, *cuts, None])
    return [write_fasta(folder / f"{n}.fa", records[a:b]) for n, (a, b) in enumerate(bounds)]


@pytest.fixture
def halves(tmp_path):
    """A store of the first, and the two files."""
    first, second = split(tmp_path, PROTEINS, 250)
    return streamclust.cluster(first, tmp_path / "old", **SCORE).path, first, second


@pytest.mark.parametrize("seed", range(16))
def test_in_input_order_it_equals_one_run(seed, tmp_path):
    generator = random.Random(seed)
    options = [
        {"score": [60, 150, 260]},
        {"score": [60, 150, 260], "search": "seeded"},
        {"identity": [0.5, 0.7, 0.9], "order": "input"},
        {"identity": [0.6, 0.9], "order": "input", "search": "exact"},
    ][seed % 4] | {"keep": generator.choice(["deepest", "all", "prototypes"])}
    records = [(f"r{n}", r) for n, r in enumerate(related_proteins(generator, 300, 150))]
    files = split(tmp_path, records, *sorted(generator.sample(range(1, 300), 2)))
    whole = streamclust.cluster(files, tmp_path / "whole", **options)
    store = tmp_path / generator.choice(["s", "s.zarr"])
    streamclust.cluster(files[0], store, block_size="512B", buffer="9K", **options)
    for file in files[1:]:
        result = streamclust.update(store, file, buffer=generator.choice([None, "3K"]))
    assert table_of(store) == table_of(whole.path)
    assert (result.clusters, result.stats["comparisons"]) == (
        whole.clusters,
        whole.stats["comparisons"],
    )
    assert list(result.leaders(2)) == list(whole.leaders(2))
    assert streamclust.verify(store, sample=50).passed


@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f4"), ("f4", "f8"), ("f8", "f4")])
def test_rows_go_on_being_numbered_and_keep_their_precision(dtypes, tmp_path):
    parts = [
        half.astype(dtype)
        for half, dtype in zip(np.split(plain_rows.blobs(400, 4), 2), dtypes, strict=True)
    ]
    whole = streamclust.cluster(parts, tmp_path / "whole", distance=[2, 0.7])
    streamclust.cluster(parts[0], tmp_path / "s", distance=[2, 0.7], buffer="2K")
    for is_repeat in (False, True):
        result = streamclust.update(tmp_path / "s", parts[1])
        assert (table_of(tmp_path / "s"), result.was_finished) == (table_of(whole.path), is_repeat)
    np.testing.assert_array_equal(
        *([row.values for row in each.members(1, 1)] for each in (result, whole))
    )


def test_in_length_order_the_old_rows_stay(tmp_path):
    first, second = split(tmp_path, PROTEINS, 250)
    before = table_of(streamclust.cluster(first, tmp_path / "s", identity=[0.5, 0.75]).path)
    result = streamclust.update(tmp_path / "s", second, buffer="4K")
    assert table_of(result.path).startswith(before)
    assert [row["id"] for row in result.assignments()] == [name for name, _ in PROTEINS]
    assert "one run over all could differ" in result.summary()
    assert streamclust.verify(result, sample=None).passed
    result.export(tmp_path / "out", format="clstr", level=1)


def test_next_month_s_release(halves, tmp_path):
    store, first, _ = halves
    release = write_fasta(tmp_path / "all.fa", [*PROTEINS[::-1], ("bad", "")])
    before = contents(store)
    message = refusal("update", store, release)
    assert (
        f"250 of the new records have IDs that {store} has, such as {PROTEINS[249][0]}" in message
    )
    assert "--existing skip" in message
    assert contents(store) == before

    kept = streamclust.update(store, release, tmp_path / "kept", existing="keep")
    assert table_of(kept.path) == table_of(
        streamclust.cluster([first, release], tmp_path / "a", **SCORE).path
    )
    assert (kept.path / "rejected.tsv").read_text() == (tmp_path / "a/rejected.tsv").read_text()

    stats = json.loads(run("update", store, release, "--existing", "skip", "--stats", "-").out)
    assert [stats[key] for key in ("records", "added", "skipped", "rejected")] == [400, 150, 250, 1]
    expected = write_fasta(tmp_path / "b.fa", PROTEINS[:250] + PROTEINS[:249:-1])
    assert table_of(store) == table_of(streamclust.cluster(expected, tmp_path / "b", **SCORE).path)


def test_known_ids_are_found_through_the_disk(tmp_path):
    (tmp_path / "old").write_text("".join(f"g{n}\t{n % 3}\n" for n in range(0, 90_000, 2)))
    (tmp_path / "new").write_text("".join(f"g{n}\t{n % 3}\n" for n in [*range(0, 90_000, 3)] * 2))
    streamclust.cluster(tmp_path / "old", tmp_path / "s", distance=0)
    result = streamclust.update(tmp_path / "s", tmp_path / "new", existing="skip", memory="48M")
    assert any(line["term"] == "ids" and line["written"] for line in result.stats["io"]["lines"])
    assert [row["id"] for row in result.assignments()][45_000:] == [
        f"g{n}" for n in range(3, 90_000, 6)
    ] * 2


def test_nothing_new(halves):
    store, first, _ = halves
    before = table_of(store)
    assert streamclust.update(store, first, existing="skip").stats["added"] == 0
    assert table_of(store) == before


@pytest.mark.parametrize("existing", ["error", "keep"])
def test_a_repeat_adds_nothing(existing, halves):
    store, first, second = halves
    streamclust.update(store, second, existing=existing)
    before = contents(store)
    assert (
        "already finished"
        in run("update", store, "-", "--existing", existing, input=second.read_bytes()).err
    )
    assert streamclust.cluster(first, store, **SCORE).was_finished
    assert contents(store) == before


def test_a_new_store_links_the_old_parts(halves, tmp_path):
    (store, _, second), new = halves, tmp_path / "new"
    before = contents(store)
    assert not streamclust.update(store, second, new).was_finished
    assert streamclust.update(store, second, new).was_finished
    assert contents(store) == before
    assert (new / "level-2/run-00000.h5").samefile(store / "level-2/run-00000.h5")
    other = write_fasta(tmp_path / "other.fa", [("x", "MKV")])
    with pytest.raises(StoreError, match="holds another store"):
        streamclust.update(store, other, new)
    assert streamclust.update(store, other, new, force=True).records == 251
    assert contents(store) == before


def test_parts_are_copied_where_they_cannot_be_linked(halves, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(18, "Invalid cross-device link")

    monkeypatch.setattr("os.link", refuse)
    assert streamclust.verify(streamclust.update(halves[0], halves[2], tmp_path / "new")).passed


def test_an_unfinished_update_leaves_the_store_whole_and_resumes(
    halves, tmp_path, monkeypatch, eager_commits
):
    store, first, second = halves
    before, place, count = table_of(store), LeaderPass.place, itertools.count()

    def failing(self, batch):
        if next(count) == 3:
            raise KeyboardInterrupt
        return place(self, batch)

    monkeypatch.setattr(LeaderPass, "place", failing)
    with pytest.raises(KeyboardInterrupt):
        streamclust.update(store, second, buffer="2K")
    assert table_of(store) == before
    assert streamclust.verify(store).passed
    with pytest.raises(StoreError, match=r"unfinished update .*1\.fa"):
        streamclust.update(store, write_fasta(tmp_path / "other.fa", [("x", "MKV")]))
    assert streamclust.update(store, second).stats["resumed"]
    assert table_of(store) == table_of(
        streamclust.cluster([first, second], tmp_path / "whole", **SCORE).path
    )


def test_what_cannot_be_added(halves, tmp_path):
    store, before = halves[0], contents(halves[0])
    with pytest.raises(InputError, match="taken for dna"):
        streamclust.update(store, write_fasta(tmp_path / "dna.fa", ["ACGT" * 99]))
    with pytest.raises(UsageError, match="would overwrite the input"):
        streamclust.update(store, store / "clusters.tsv")
    with pytest.raises(UsageError, match="made by kmeans"):
        streamclust.update(streamclust.kmeans(np.eye(3), tmp_path / "k", k=2), np.eye(3))
    assert contents(store) == before


def test_a_repeat_is_known_after_the_store_was_widened(tmp_path):
    old, single, double = np.random.default_rng(0).normal(size=(3, 20, 4))
    store = streamclust.cluster(old.astype("f4"), tmp_path / "store", distance=2)
    updates = single.astype("f4"), double, single.astype("f4")
    assert [streamclust.update(store, rows).records for rows in updates] == [40, 60, 60]


@pytest.mark.parametrize("existing", ["error", "skip"])
def test_a_row_is_never_skipped_for_the_number_that_it_was_given(existing, tmp_path):
    (tmp_path / "old.tsv").write_text("id\ta\tb\n1\t0.5\t1\n2\t2\t1.5\n3\t4\t4.5\n")
    store = streamclust.cluster(tmp_path / "old.tsv", tmp_path / "store", distance=1)
    with pytest.raises(streamclust.InputError, match=r"have no IDs, .* such as 3; give them IDs"):
        streamclust.update(store, np.ones((2, 2)), existing=existing)


def test_a_source_that_changes_meanwhile_is_noticed(tmp_path, monkeypatch):
    store = streamclust.cluster({"a": "MKVLW"}, tmp_path / "store", score=20)
    real = updating.inherit

    def overtaken(*arguments):
        real(*arguments)
        monkeypatch.setattr(updating, "inherit", real)
        streamclust.update(store, {"b": "WWHHC", "bad": "12345"})

    monkeypatch.setattr(updating, "inherit", overtaken)
    with pytest.raises(streamclust.StoreError, match="changed while it was being read"):
        streamclust.update(store, {"c": "CCDDE"}, tmp_path / "new")
    assert streamclust.update(store, {"c": "CCDDE"}, tmp_path / "new").records == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_word_spent_in_one_family_still_serves_another(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("streamclust.measures.shortlists.LEADERS_PER_SEED", 2)
    generator = random.Random(seed)
    peptides = [random_protein(generator, generator.randint(6, 14), "ACW") for _ in range(900)]
    records = [(f"p{number}", residues) for number, residues in enumerate(peptides)]
    old = write_fasta(tmp_path / "old.fa", records[:600])
    new = write_fasta(tmp_path / "new.fa", records[600:])
    options = {"identity": [0.6, 0.9], "order": "input"}
    whole = streamclust.cluster([old, new], tmp_path / "whole", **options)
    store = streamclust.cluster(old, tmp_path / "store", buffer="1K", block_size=256, **options)
    assert table_of(streamclust.update(store, new).path) == table_of(whole.path)
