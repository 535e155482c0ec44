"""K-means and distances, beside scikit-learn and faiss.

python -m benchmarks.kmeans paper DATA_DIR: the genetic paper's experiments.
python -m benchmarks.kmeans default DATA_DIR: the default method on small public sets.
python -m benchmarks.kmeans composition SWISSPROT_FASTA: whole commands on 486,000 rows.
python -m benchmarks.kmeans large: matrices larger than the cap.

Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE if they hold the peers' BLAS back.
"""

import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import streamclust
from benchmarks import peers
from benchmarks.harness import command, print_head, print_row, print_setting, run_peer
from benchmarks.matrix_inputs import composition, write_cells, write_dense
from streamclust.runtime.sizes import MIB
from tests.matrices import read
from tests.plain_rows import distances
from tests.samples import rows_of

VARIANTS = {
    "FGKA": {"method": "fgka"},
    "IGKA": {"method": "igka"},
    "IGKA, no bounds": {"method": "igka", "bounds": False},
    "HGKA": {"method": "hgka"},
}
ON_COMPOSITION = {
    "kmeans all.npy -k 100": peers.k_means("all.npy", 100, 10),
    "kmeans all.tsv -k 100": peers.k_means("all.npy", 100, 10),
    "cluster all.npy --distance 11.4": peers.birch("all.npy", 8),
    "nnc train.npy queries.npy": peers.faiss("train.npy", "queries.npy"),
}


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def taking_turns(runs, seeds):
    """Each run's mean seconds and TWCV, after one to warm up. Turns even out drift."""
    figures = [[timed(run, seed) for run in runs] for seed in [0, *range(seeds)]]
    return np.mean(figures[1:], axis=0)


def ours(rows, k, **options):
    return lambda seed: streamclust.kmeans(rows, k=k, seed=seed, **options).twcv


def theirs(rows, k, restarts):
    from sklearn.cluster import KMeans

    return lambda seed: KMeans(k, n_init=restarts, random_state=seed).fit(rows).inertia_


def paper(data):
    sets = {
        name: (read(Path(data, "expression", name)).values, k)
        for name, k in (("serum.tsv", 10), ("yeast.tsv", 30))
    }
    print_head("data", "mutation", *VARIANTS, "HGKA / faster", "TWCV")
    for name, (rows, k) in sets.items():
        for rate in (0.0001, 0.0005, 0.005, 0.05, 0.5):
            runs = [ours(rows, k, mutation=rate, **options) for options in VARIANTS.values()]
            seconds, twcvs = taking_turns(runs, 10 if rate < 0.05 else 3).T
            assert len(set(twcvs)) == 1
            ratio = f"{seconds[3] / seconds[:2].min():.2f}"
            print_row(
                name, rate, *(f"{1000 * s:.0f} ms" for s in seconds), ratio, f"{twcvs[0]:,.0f}"
            )

    print()
    shown = [1, 5, 10, 20, 40, 100]
    print_head("yeast.tsv, generation", *shown)
    for name, options in VARIANTS.items():
        run = partial(streamclust.kmeans, sets["yeast.tsv"][0], k=30, mutation=0.0001, **options)
        seconds = [
            [g["seconds"] for g in run(seed=seed).stats["generations"]] for seed in range(10)
        ]
        print_row(name, *(f"{1000 * s:.2f} ms" for s in np.median(seconds, axis=0)[shown]))

    print()
    methods = ["igka", "lloyd", "som", "memetic"]
    print_head("data", *methods, "KMeans, 50 restarts")
    for name, (rows, k) in sets.items():
        runs = [*(ours(rows, k, method=method) for method in methods), theirs(rows, k, 50)]
        print_row(name, *(f"{twcv:,.0f} ({1000 * s:.0f} ms)" for s, twcv in taking_turns(runs, 10)))


def default(data):
    sets = [("expression/serum.tsv", 10), ("expression/yeast.tsv", 30), ("kmeans/a3.data.gz", 50)]
    print_head("data", "K", "TWCV", "time", "KMeans's TWCV", "time", "ratio")
    for name, k in [*sets, *(("kmeans/iris.txt", k) for k in range(2, 11))]:
        rows = read(Path(data, name)).values
        # Apart, or one's threads would still be spinning in the other's time.
        [(seconds, twcv)], [(peer_seconds, peer_twcv)] = (
            taking_turns([run], 10) for run in (ours(rows, k), theirs(rows, k, 100))
        )
        cells = (
            f"{twcv:.6g}",
            f"{1000 * seconds:.1f} ms",
            f"{peer_twcv:.6g}",
            f"{1000 * peer_seconds:.0f} ms",
        )
        print_row(Path(name).name, k, *cells, f"{seconds / peer_seconds:.2f}")


def run_within_256(*arguments, repeats=1):
    return command(*arguments, "-o", "out", "--memory", "256M", repeats=repeats, fresh="out")


def on_composition(fasta):
    rows = composition(fasta)
    for name, some in {"all": rows, "train": rows[:-50_000], "queries": rows[-50_000:]}.items():
        np.save(f"{name}.npy", some)
    np.savetxt("all.tsv", rows, "%.9g", "\t")
    beside = {}
    print_head(
        "job", "result", "time", "peak RSS", "peer", "result", "time", "peak RSS", "times faster"
    )
    for job, peer in ON_COMPOSITION.items():
        run, stats = run_within_256(*job.split(), repeats=2)
        other = beside[peer.name] = beside.get(peer.name) or run_peer(peer)
        result = stats.get("twcv") or stats.get("clusters", [stats["records"]])[0]
        cells = [
            (f"{float(value):,.0f}", f"{done.seconds:.1f} s", f"{done.peak / MIB:.0f} MiB")
            for value, done in ((result, run), (other.out or stats["records"], other))
        ]
        print_row(f"`{job}`", *cells[0], peer.name, *cells[1], f"{other.seconds / run.seconds:.1f}")
    found = [int(row["nearest"]) for row in rows_of(Path("out"))][::250]
    assert found == [distances(row[None], rows[:-50_000]).argmin() for row in rows[-50_000::250]]
    print(f"\nnnc agrees with float64 brute force on all of {len(found)} sampled queries")


def large():
    write_dense(Path("dense.npy"))
    write_cells(Path("cells.h5ad"))
    print_head("job", "time", "peak RSS", "passes", "blocks / model", "bytes read / system's")
    for job in [
        "kmeans dense.npy -k 20",
        "kmeans dense.npy -k 20 --method igka --generations 5",
        "cluster dense.npy --distance 34.5",
        "kmeans cells.h5ad -k 20 --normalize-total --log1p",
        "cluster cells.h5ad --distance 0.8 --metric cosine",
    ]:
        run, stats = run_within_256(*job.split())
        io = stats["io"]
        shares = (
            (io["blocks_read"] + io["blocks_written"]) / io["predicted_blocks"],
            io["bytes_read"] / io["os_bytes_read"],
        )
        print_row(
            f"`{job}`",
            f"{run.seconds:.0f} s",
            f"{run.peak / MIB:.0f} MiB",
            stats["passes"],
            *(f"{s:.3f}" for s in shares),
        )


if __name__ == "__main__":
    print_setting()
    benchmark = {"paper": paper, "default": default, "composition": on_composition, "large": large}
    paths = [Path(argument).resolve() for argument in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        benchmark[sys.argv[1]](*paths)
