"""`cluster --identity` at --memory 256M on two threads, beside MMseqs2, DIAMOND and CD-HIT.

python -m benchmarks.identity peers SWISSPROT_DIR AUDIT_SCRIPT
python -m benchmarks.identity scale SWISSPROT_DIR
python -m benchmarks.identity hard
python -m benchmarks.identity recall FASTA ...

SWISSPROT_DIR holds swissprot.fa and its samples swissprot-50k.fa and swissprot-100k.fa.
AUDIT_SCRIPT judges any tool's clusters with an aligner of its own, and prints JSON.
"""

import json
import random
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import mean

from benchmarks.harness import command, print_head, print_row, print_setting, run_peer
from benchmarks.identity_inputs import HARD, diverged_genes, nucleotides, write_made, write_tenfold
from benchmarks.peers import cd_hit, diamond, linclust
from tests.plain_loops import read_fasta
from tests.samples import table_of, write_fasta

PATIENCE = 60  # seconds, for CD-HIT on a hard input


def ours(fasta, identity, store, *options, repeats=1):
    usual = "--identity", identity, "--memory", "256M", "--threads", 2
    return command("cluster", fasta, "-o", store, *usual, *options, repeats=repeats, fresh=store)


def cost(run):
    return f"{run.seconds:.1f} s", f"{run.peak >> 20} MiB"


def peers(folder, swissprot, audit):
    print_head(
        "input",
        "identity",
        "tool",
        "time",
        "peak RSS",
        "ratio",
        "clusters",
        "missed",
        "bad",
        "lost",
    )
    for name, identity, peer in (
        ("", 0.9, linclust),
        ("-100k", 0.7, linclust),
        ("-100k", 0.5, diamond),
    ):
        fasta = Path(swissprot, f"swissprot{name}.fa")
        runs = (run_peer(peer(fasta, identity)) for _ in range(2))
        theirs, table = min(runs, key=lambda run: run.seconds), "peer/out_cluster.tsv"
        run, _ = ours(fasta, identity, folder / "store", repeats=2)
        results = (
            (peer.__name__, theirs, table),
            ("streamclust", run, folder / "store/clusters.tsv"),
        )
        for tool, timed, clusters in results:
            judge = sys.executable, audit, fasta, clusters, f"--identity={identity}"
            found = json.loads(subprocess.check_output(judge))
            shares = (f"{found[key]:.2%}" for key in ("missed_merges", "bad_members"))
            quality = f"{found['clusters']:,}", *shares, found["lost_records"]
            ratio = f"{timed.seconds / theirs.seconds:.2f}"
            print_row(fasta.name, identity, tool, *cost(timed), ratio, *quality)


def scale(folder, swissprot):
    """The long run averages out drift, so the others are means from before and after it."""
    print_head("input", "time", "peak RSS", "times the last", "seed re-reads", "all reads")
    small, whole = Path(swissprot, "swissprot-50k.fa"), Path(swissprot, "swissprot.fa")
    tenfold = write_tenfold(whole, folder / "tenfold.fa")
    runs = {small: [], whole: [], tenfold: []}
    for fasta in [*[small, whole] * 2, tenfold, *[small, whole] * 2]:
        runs[fasta].append(ours(fasta, 0.9, folder / fasta.stem))
    before = None
    for fasta, results in runs.items():
        seconds, io = mean(run.seconds for run, _ in results), results[0][1]["io"]
        seeds = sum(line["read"] for line in io["lines"] if line["term"] == "seed re-reads")
        reads = (f"{n * io['block_size'] / 1e9:.2f} GB" for n in (seeds, io["blocks_read"]))
        peak, growth = max(run.peak for run, _ in results), before and f"{seconds / before:.1f}"
        print_row(fasta.name, f"{seconds:.1f} s", f"{peak >> 20} MiB", growth or "", *reads)
        before = seconds
    print("\nEach run of Swiss-Prot:", *(f"{run.seconds:.1f}" for run, _ in runs[whole]))
    records = read_fasta(whole)
    random.Random(0).shuffle(records)
    shuffled = write_fasta(folder / "shuffled.fa", records)
    ours(shuffled, 0.9, folder / "other", "--memory", "8G", "--threads", 1)
    same = (
        len({frozenset(table_of(folder / name).splitlines()) for name in ("other", whole.stem)})
        == 1
    )
    print(f"\nThe same rows when shuffled, at 8G, on one thread: {same}")


def hard(folder):
    print_head("input", "identity", "streamclust", "peak RSS", "clusters", "CD-HIT", "peak RSS")
    for kind, identity in HARD.items():
        fasta = write_made(kind, folder)
        run, stats = ours(fasta, identity, folder / "store")
        peer = run_peer(cd_hit(fasta, identity, kind is nucleotides), PATIENCE)
        theirs = cost(peer) if peer else (f"over {PATIENCE} s", "")
        print_row(kind.__name__, identity, *cost(run), f"{stats['clusters'][0]:,}", *theirs)


def recall(folder, *fastas):
    """The share of 600 sampled leaders that an exact search finds an earlier leader for."""
    jobs = {Path(fasta): (0.9, 0.7, 0.5, 0.4, 0.3) for fasta in fastas}
    jobs[write_made(diverged_genes, folder)] = 0.97, 0.9, 0.8, 0.75
    print_head("input", "identity", "seeded search", "missed merges", "members below")
    for fasta, identities in jobs.items():
        for identity in identities:
            run, _ = ours(fasta, identity, folder / "store", "--search", "seeded")
            _, stats = command("verify", folder / "store", "--sample", 6000)
            found = (stats["levels"][0][key] for key in ("missed_merges", "members_below"))
            shares = (f"{x['found'] / max(x['checked'], 1):.1%}" for x in found)
            print_row(fasta.name, identity, cost(run)[0], *shares)


if __name__ == "__main__":
    print_setting()
    benchmark = {run.__name__: run for run in (peers, scale, hard, recall)}[sys.argv[1]]
    paths = [Path(argument).resolve() for argument in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        benchmark(Path(scratch), *paths)
