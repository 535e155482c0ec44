"""The examples in the README and the manual run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import plots
from docs import make_reference
from streamclust.cli.commands import streamclust as cli
from streamclust.synthetic import Families
from tests.plain_rows import blobs
from tests.samples import ROOT, write_fasta

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [
        (kind, code) for kind, code in blocks if kind == "python" or code.startswith("streamclust")
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path):
    proteins = list(Families(4).proteins(240))
    for name, some in (("proteins.fa", proteins[:200]), ("new.fa", proteins[200:])):
        write_fasta(tmp_path / name, [(protein.id, protein.residues) for protein in some])
    (tmp_path / "labels.tsv").write_text("".join(f"{p.id}\t{p.family}\n" for p in proteins))
    for name, rows in zip(
        ("expression.tsv", "new.tsv"), np.split(blobs(240, 8, 4), [200]), strict=True
    ):
        lines = ("\t".join(map(str, [f"g{n}", *row])) for n, row in enumerate(rows))
        (tmp_path / name).write_text("\n".join(lines))
    (tmp_path / "categories.tsv").write_text("".join(f"g{n}\tc{n % 3}\n" for n in range(200)))
    # The README's public data, which no test downloads.
    shutil.copy(tmp_path / "proteins.fa", tmp_path / "swissprot.fa")
    shutil.copy(tmp_path / "expression.tsv", tmp_path / "yeast.tsv")
    shutil.copy(tmp_path / "categories.tsv", tmp_path / "go_slim_mapping.tab.gz")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for kind, code in examples(page):
        shell = ["bash", "-eo", "pipefail"] if kind == "sh" else [sys.executable]
        subprocess.run(
            [*shell, "-c", code], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        text = (page.parent / (target or page.name)).read_text()
        headings = re.findall(r"^#+ (.*)", text, re.M)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_current():
    assert make_reference.PAGE.read_text() == make_reference.reference()


@pytest.mark.parametrize("name", list(filter(make_reference.function_of, cli.commands)))
def test_every_option_is_a_keyword(name):
    options = {option.name for option in cli.commands[name].params if option.expose_value}
    keywords = {each.name for each in make_reference.keywords_of(make_reference.function_of(name))}
    assert options - {"store", "everything"} <= keywords


def test_the_plots_can_be_drawn_from_the_tables(tmp_path):
    plots.draw_all(tmp_path)
    drawn, committed = ({p.name for p in f.iterdir()} for f in (tmp_path, ROOT / "docs/plots"))
    assert drawn == committed
