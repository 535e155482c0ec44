import gzip
import json
import os
import pty
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress

import pytest

import streamclust
from streamclust.synthetic import Families
from tests.commands import COMMAND, refusal, run
from tests.samples import table_of


def test_the_demo_recovers_its_families(tmp_path):
    out = run("demo", cwd=tmp_path).out
    for expected in ("synthetic", "case 2", "  subcluster 0 ", "b_LS", "accuracy 100.00%"):
        assert expected in out
    store = tmp_path / "streamclust-demo" / "store"
    assert streamclust.open(store).clusters == [5, 15]
    assert all(len(list(store.glob(f"level-{level}/*"))) > 1 for level in (1, 2))
    run("demo", cwd=tmp_path)


def test_the_demo_spares_files_that_are_not_its_own(tmp_path):
    (tmp_path / "synthetic.fa").write_text(">mine\nMKV\n")
    assert "would overwrite" in refusal("demo", tmp_path, code=2)


def test_files_pipes_and_archives_make_one_input(families, families_table, tmp_path):
    lines = families.read_bytes().splitlines(keepends=True)
    (tmp_path / "a.fa").write_bytes(b"".join(lines[:400]).rstrip())
    (tmp_path / "c.gz").write_bytes(gzip.compress(b">empty\n" + b"".join(lines[800:])))
    command = "cluster", "a.fa", "-", "c.gz", "-o", "s", "--score", "90,230", "--stats", "s.json"
    finished = run(*command, input=gzip.compress(b"".join(lines[400:800])), cwd=tmp_path)
    assert table_of(tmp_path / "s") == families_table
    rejected = (tmp_path / "s/rejected.tsv").read_text()
    assert rejected == "id\tsource\tline\treason\nempty\tc.gz\t1\tno residues\n"
    assert "600 records clustered, 1 rejected" in finished.err
    assert finished.out == ""
    stats = json.loads((tmp_path / "s.json").read_text())
    assert (stats["records"], stats["rejected"], stats["passes"]) == (600, 1, 1)
    assert stats["peak_memory"] == pytest.approx(finished.peak, rel=0.1)
    assert finished.err.split("\n\nclusters:")[0] in run("info", tmp_path / "s").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give one of --score, --identity and --distance"),
        ("--score 400,200", "as in --score 200,400"),
        ("--score 200,200", "must be above the last"),
        ("--score high", "--score needs numbers"),
        ("--score nan", "--score needs numbers"),
        ("--score 90 --score 100", "--score is given twice"),
        ("--score 90 --memory 256", "needs a size with a unit"),
        ("--score 0.9", "use --identity 0.9"),
        ("--identity 90", "as in --identity 0.9,"),
        ("--identity 0.9,0.5", "as in --identity 0.5,0.9"),
        ("--identity 0.9 --coverage 80", "as in --coverage 0.8"),
        ("--identity 0.9 --engine pyopal", "only --score with --search exact"),
        ("--identity 0.9 --memory 128M", "too small for identity or seeded search"),
        ("--score 90 --coverage 0.8", "go with --identity"),
        ("--score 90 --threads 0", "at least 1"),
        ("--score 90 --keep some", "--keep must be one of deepest, all, prototypes"),
        ("--score 90 --gap-open 2 --gap-extend 2", "gap costs 2/2"),
        ("--score 90 --scoring-matrix blosum63", "try BLOSUM6"),
        ("--score 90 --scoring-matrix BENNER22", "fractional scores"),
        ("--score 90 --scoring-matrix NUC.4.4", "does not score protein"),
        ("--score 90 --encoding klingon", "not a text encoding"),
        ("--score 90 --stats {input}", "would overwrite"),
    ],
)
def test_bad_usage_is_one_line_and_leaves_nothing(options, message, families, tmp_path):
    options = options.format(input=families).split()
    assert message in refusal("cluster", families, "-o", tmp_path / "s", *options, code=2)
    assert not list(tmp_path.iterdir())


def test_a_missing_file_is_one_line_unless_debugging(tmp_path):
    command = "cluster", "absent.fa", "-o", "s", "--score", "90"
    assert refusal(*command, cwd=tmp_path) == "streamclust: absent.fa: No such file or directory"
    assert "Traceback" in run(*command, "--debug", cwd=tmp_path, code=1).err
    assert "is not a streamclust store" in refusal("info", tmp_path)


def test_help_loads_no_engine():
    command = [sys.executable, "-X", "importtime", "-m", "streamclust", "cluster", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--score" in shown.stdout
    assert "numpy" not in shown.stderr


def test_a_closed_pipe_is_silent(families_store):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "export", families_store.path, "--format", "tsv", "-o", "-"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_terminal_shows_an_eta_and_a_signal_stops_cleanly(sent, code, tmp_path):
    Families(50_000, 1).write(tmp_path / "slow.fa", 30_000)
    terminal, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 100))
    command = [*COMMAND, "cluster", "slow.fa", "-o", "s", "--score", "300"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=device) as process:
        os.close(device)
        shown, deadline = b"", time.monotonic() + 120
        while b" leaders" not in shown and time.monotonic() < deadline:
            shown += os.read(terminal, 4096)
        process.send_signal(sent)
        with suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
    os.close(terminal)
    assert process.returncode == code
    assert b"level 1" in shown
    assert b"ETA" in shown
    assert b"Traceback" not in shown
    assert not (tmp_path / "s").exists()
