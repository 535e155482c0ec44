import json
import shutil

import pytest

import streamclust
from streamclust.synthetic import Families
from tests.commands import refusal, run


def with_thresholds(store, folder, thresholds):
    """A copy that claims other thresholds than those it was made with."""
    manifest = shutil.copytree(store, folder) / "manifest.json"
    content = json.loads(manifest.read_text())
    content["parameters"]["thresholds"] = thresholds
    manifest.write_text(json.dumps(content))
    return folder


def test_a_sound_store_passes(families_store):
    result = streamclust.verify(families_store, sample=None)
    checked = [
        (x["members_below"]["checked"], x["missed_merges"]["checked"])
        for x in result.stats["levels"]
    ]
    assert checked == [(600 - clusters, clusters) for clusters in families_store.clusters]
    assert (result.passed, result.stats["engine"]) == (True, "pyopal")
    assert "0 of 50 members below" in run("verify", families_store.path, "--sample", 50).out


def test_members_below_a_score_are_all_found(families_store, tmp_path):
    store = with_thresholds(families_store.path, tmp_path / "copy", [90, 260])
    rows = [
        r for r in families_store.assignments() if r["id"] != r["leader_2"] and r["score_2"] <= 260
    ]
    findings = streamclust.verify(store, sample=None).stats["levels"][1]["members_below"]
    assert findings["found"] == len(rows) > 10
    expected = [{"id": r["id"], "leader": r["leader_2"], "score": r["score_2"]} for r in rows]
    assert [example in expected for example in findings["examples"]] == [True] * 10
    assert run("verify", store, "--all", code=1).out.endswith("FAILED\n")


@pytest.mark.parametrize("search", ["exact", "seeded"])
def test_leaders_that_should_have_merged_are_found(search, tmp_path):
    Families(5, 4, subfamily_rate=0.1, member_rate=0).write(tmp_path / "in.fa", 200)
    store = streamclust.cluster(tmp_path / "in.fa", tmp_path / "s", identity=0.99, search=search)
    result = streamclust.verify(with_thresholds(store.path, tmp_path / "copy", [0.6]))
    missed = result.stats["levels"][0]["missed_merges"]
    assert (missed["checked"], missed["found"]) == (20, 15)
    assert result.passed == (search == "seeded")


def test_any_damaged_part_is_named(families_store, tmp_path):
    store = shutil.copytree(families_store.path, tmp_path / "copy")
    [part] = store.glob("prototypes/level-2/run-00000.*")
    (part if part.is_file() else part / "data" / "c.0").write_bytes(b"")
    assert f"cannot read the part {part}" in refusal("verify", store)
