"""Classifying at --memory 256M where the training records, or the queries, far exceed it.

python -m benchmarks.large_classification [TRAINING_RECORDS]

The default makes a synthetic store of over 1 GB and over a thousand subclusters.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command, print_head, print_row, print_setting
from streamclust.synthetic import Families


def report(name, size, *arguments):
    run, stats = command(*arguments, "--memory", "256M")
    read = stats["io"]["os_bytes_read"]
    print_row(
        name, f"{run.seconds:.1f} s", f"{run.peak >> 20} MiB", f"{read:,}", f"{read / size:.2%}"
    )


def main():
    print_setting()
    count = int(sys.argv[1]) if sys.argv[1:] else 8_000_000
    families = Families(40, 30, lengths=(100, 120), subfamily_rate=0.25, member_rate=0.01)
    with tempfile.TemporaryDirectory() as folder:
        train, one, many, store, out = (
            Path(folder, n) for n in ("train", "one", "many", "s", "out")
        )
        families.write(train, count)
        families.write(one, 1, draw=1)
        families.write(many, count // 8, draw=2)
        _, stats = command("cluster", train, "-o", store, "--score", "100,440", "--memory", "256M")
        size, text = sum(p.stat().st_size for p in store.rglob("*.h5")), train.stat().st_size
        print(f"{text:,} bytes of FASTA, {size:,} of parts, clusters {stats['clusters']}\n")
        print_head("job", "time", "peak RSS", "bytes read, by the system", "of the store or file")
        for method in ("leader-members", "subleader-members"):
            report(
                f"one query, {method}", size, "classify", store, one, "-o", out, "--method", method
            )
        report("one query, nnc on the FASTA", text, "nnc", train, one, "-o", out)
        arguments = "classify", store, many, "-o", out, "--method", "subleader"
        report(f"{count // 8:,} queries, subleader", size, *arguments)


if __name__ == "__main__":
    main()
