"""Two levels on a synthetic file far larger than the cap: peak memory, and I/O against the model.

python -m benchmarks.out_of_core [RECORDS]

Every run starts with an empty kernel cache. The default makes 1 GB and needs 5 GB of TMPDIR.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command, print_head, print_row, print_setting
from streamclust.synthetic import Families


def measure_store(fasta, store):
    cold = os.environ | {"XDG_CACHE_HOME": f"{store}-cache"}
    options = "--score", "150,600", "--memory", "256M"
    run, stats = command("cluster", fasta, "-o", store, *options, env=cold)
    io = stats["io"]
    model = 4 * fasta.stat().st_size / io["block_size"]
    model += sum(line["predicted"] for line in io["lines"] if line["term"] != "b_n")
    moved = io["blocks_read"] + io["blocks_written"]
    system = (f"{io[f'bytes_{way}'] / io[f'os_bytes_{way}']:.3f}" for way in ("read", "written"))
    peak = f"{run.peak >> 20} MiB"
    print_row(
        store.name, f"{run.seconds:.0f} s", peak, f"{moved:,}", f"{moved / model:.3f}", *system
    )


def main():
    print_setting()
    with tempfile.TemporaryDirectory() as scratch:
        fasta = Path(scratch, "families.fa")
        Families(4, 2).write(fasta, int(sys.argv[1]) if sys.argv[1:] else 4_200_000)
        print(f"{fasta.stat().st_size:,} bytes\n")
        ratios = "blocks / model", "bytes read / system's", "bytes written / system's"
        print_head("store", "time", "peak RSS", "blocks moved", *ratios)
        for name in ("hdf5", "store.zarr"):
            measure_store(fasta, Path(scratch, name))


if __name__ == "__main__":
    main()
