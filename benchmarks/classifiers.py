"""`nnc` and `subleader-members` beside their plain loops over pyopal, on one thread.

python -m benchmarks.classifiers FASTA:T1,T2 ...

Every fourth record is a query. The loops' times leave out reading and training; ours are of the
whole command.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import command, print_head, print_row, print_setting
from tests import plain_loops
from tests.samples import rows_of, write_fasta


def compare(fasta, score, folder):
    train, test = plain_loops.split(plain_loops.read_fasta(fasta))
    files = write_fasta(folder / "train.fa", train), write_fasta(folder / "test.fa", test)
    store, output, scorer = folder / "store", folder / "out.tsv", plain_loops.Scorer()
    command("cluster", files[0], "-o", store, "--score", score, fresh=store)
    levels = plain_loops.leaders_subleaders(train, map(float, score.split(",")), scorer)
    commands = {
        "nnc": ("nnc", *files),
        "subleader-members": ("classify", store, files[1], "--method", "subleader-members"),
    }
    for method, arguments in commands.items():
        start, classifier = time.perf_counter(), plain_loops.Classifier(train, levels, scorer)
        expected = [train[classifier.classify(residues, method)[0]][0] for _, residues in test]
        loop = time.perf_counter() - start
        run, _ = command(*arguments, "-o", output, "--threads", 1, repeats=3)
        if [row["nearest"] for row in rows_of(output)] != expected:
            sys.exit(f"{fasta}: {method} differs from its plain loop")
        times = f"{loop:.1f} s", f"{run.seconds:.2f} s", f"{loop / run.seconds:.1f}"
        print_row(fasta.name, score, method, *times)


def main():
    print_setting()
    print_head("input", "`--score`", "method", "pyopal loop", "streamclust", "ratio")
    for job in sys.argv[1:]:
        fasta, score = job.rsplit(":", 1)
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(fasta), score, Path(folder))


if __name__ == "__main__":
    main()
