"""Peak memory of every command at `256M`, on one million and on ten million short records.

python -m benchmarks.flat_memory [WORD...]: the first job, and those with one of the words, or all.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import STREAMCLUST, print_head, print_row, print_setting
from streamclust.runtime.sizes import MIB
from tests.commands import measure

# Few leaders, so that the searches end soon. `benchmarks.identity scale` has millions.
JOBS = [
    "cluster in.fa -o score --score 60,110",
    "update score more.fa -o updated --existing skip",
    "classify score in.fa -o out --method subleader --labels labels.tsv --truth labels.tsv",
    "nnc in.fa few.fa -o out",
    "thresholds in.fa",
    "cluster in.fa -o identity --identity 0.8",
    f"export identity --format clstr -o {os.devnull}",
    f"export identity --format fasta -o {os.devnull}",
    f"export score --format pairs --level 2 -o {os.devnull}",
    f"export score --format tsv --level 2 -o {os.devnull}",
    "verify score",
    "report score -o out",
    "enrich score labels.tsv --level 2 -o out",
    "kmeans rows.npy -k 8 -o kmeans",
    "cluster rows.npy -o distance --distance 3,2",
]
JOBS[1:] = [job for job in JOBS[1:] if any(word in job for word in sys.argv[1:] or [""])]


def write_inputs(count):
    random, letters = np.random.default_rng(0), np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", "S1")
    roots = random.choice(letters, (4, 32))
    with (
        open("in.fa", "wb") as fasta,
        open("more.fa", "wb") as more,
        open("labels.tsv", "wb") as labels,
    ):
        for start in range(0, count, 100_000):
            numbers = range(start, start + 100_000)
            peptides = roots[np.array(numbers) % 4]
            peptides[:, -6:] = random.choice(letters, (len(numbers), 6))
            records = list(zip(numbers, peptides.view("S32").ravel().tolist(), strict=True))
            fasta.writelines(b">p%d\n%s\n" % record for record in records)
            more.writelines(b">p%d\n%s\n" % (2 * number, residues) for number, residues in records)
            labels.writelines(b"p%d\tclass %d\n" % (number, number % 4) for number in numbers)
    Path("few.fa").write_bytes(b">q\n" + roots[0].tobytes())
    middles = 4 * random.standard_normal((8, 2), np.float32)
    np.save(
        "rows.npy",
        middles[random.integers(8, size=count)] + random.standard_normal((count, 2), np.float32),
    )


def peaks(count):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs(count)
        for job in JOBS:
            done = measure([STREAMCLUST, *job.split(), "--memory", "256M"])
            if done.code:
                sys.exit(f"{job}: {done.err}")
            yield f"{done.peak / MIB:.0f} MiB", f"{done.seconds:.0f} s"
        os.chdir("/")


if __name__ == "__main__":
    print_setting()
    print_head("command", "1 million", "time", "10 million", "time")
    for name, few, many in zip(JOBS, list(peaks(10**6)), peaks(10**7), strict=True):
        print_row(f"`{name.replace(f' -o {os.devnull}', '')}`", *few, *many)
