"""An exact run on one and on two Dask workers of one thread each, on this machine.

python -m benchmarks.dask FASTA RECORDS
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import command, print_head, print_row, print_setting
from streamclust.runtime.sizes import MIB
from tests.clusters import dask_cluster
from tests.plain_loops import read_fasta
from tests.samples import table_of, write_fasta

if __name__ == "__main__":
    print_setting()
    print_head("workers", "time", "times faster", "the client's peak RSS")
    with tempfile.TemporaryDirectory() as folder:
        fasta = write_fasta(
            Path(folder, "in.fa"), read_fasta(Path(sys.argv[1]))[: int(sys.argv[2])]
        )
        seconds, stores = [], [Path(folder, name) for name in "12"]
        for count, store in enumerate(stores, 1):
            with dask_cluster(count) as (address, _):
                options = "--score", "200,400", "--memory", "256M", "--scheduler", address
                run, _ = command("cluster", fasta, "-o", store, *options)
            seconds.append(run.seconds)
            print_row(
                count,
                f"{run.seconds:.1f} s",
                f"{seconds[0] / run.seconds:.2f}",
                f"{run.peak / MIB:.0f} MiB",
            )
        assert table_of(stores[0]) == table_of(stores[1])
