"""`cluster --score` beside the plain loop over pyopal, which it must equal.

python -m benchmarks.exact [FASTA:T1,T2 ...]

A synthetic set of near-identical sequences, where 8-bit lanes overflow, is always included.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import command, print_head, print_row, print_setting
from streamclust.synthetic import Families
from tests.plain_loops import Scorer, expected_table


def compare(fasta, score, store):
    scorer, start = Scorer(), time.perf_counter()
    expected = expected_table(fasta, [float(threshold) for threshold in score.split(",")], scorer)
    loop, seconds = time.perf_counter() - start, []
    for threads in (1, 2):
        options = "--score", score, "--threads", threads, "--memory", "256M"
        run, _ = command("cluster", fasta, "-o", store, *options, repeats=3, fresh=store)
        if (store / "clusters.tsv").read_text() != expected:
            sys.exit(f"{fasta}: the clusters differ from the plain loop's")
        seconds.append(run.seconds)
    one, two = seconds
    timings = (f"{s:.1f} s ({scorer.cells / s / 1e9:.1f})" for s in (loop, one, two))
    print_row(fasta.name, score, *timings, f"{loop / one:.1f}", f"{one / two:.2f}")


def main():
    print_setting()
    names = "pyopal loop (GCUPS)", "1 thread", "2 threads", "loop / 1 thread", "1 / 2 threads"
    print_head("input", "`--score`", *names)
    with tempfile.TemporaryDirectory() as scratch:
        alike = Path(scratch, "near-identical.fa")
        Families(1, 300, (350, 350), subfamily_rate=0.04, member_rate=0.005).write(alike, 3000)
        for job in [*sys.argv[1:], f"{alike}:1000,1450"]:
            fasta, score = job.rsplit(":", 1)
            compare(Path(fasta), score, Path(scratch, "store"))


if __name__ == "__main__":
    main()
