"""The commands that streamclust is timed beside."""

import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

_VERSION_FLAGS = {"cd-hit": "-h", "mmseqs": "version", "diamond": "version"}
_LIBRARIES = {
    "numpy": "numpy",
    "numba": "numba",
    "h5py": "h5py",
    "zarr": "zarr",
    "pyopal": "pyopal",
    "scikit-learn": "sklearn",
    "faiss-cpu": "faiss",
    "pandas": "pandas",
    "biopython": "Bio",
    "anndata": "anndata",
    "scipy": "scipy",
}


class Peer(NamedTuple):
    name: str
    words: list[str]
    is_installed: bool


def versions():
    found = {name: version(name) for name, module in _LIBRARIES.items() if find_spec(module)}
    for program, flag in _VERSION_FLAGS.items():
        if shutil.which(program):
            text = subprocess.run([program, flag], capture_output=True, text=True).stdout
            found[program] = re.search(r"\d[\w.+-]*", text)[0]
    return found


def program(name, line):
    words = shlex.split(line)
    return Peer(name, words, bool(shutil.which(words[0])))


def script(name, module, code):
    words = [sys.executable, "-c", f"import numpy as np, {module}; {code}"]
    return Peer(name, words, bool(find_spec(module.split(".")[0])))


def linclust(fasta, identity):
    """It writes peer/out_cluster.tsv."""
    options = f"--min-seq-id {identity} -c {identity} --cov-mode 1 --seq-id-mode 1"
    files = f"{shlex.quote(str(fasta))} peer/out peer/tmp"
    return program(
        "Linclust", f"mmseqs easy-linclust {files} {options} --alignment-mode 3 --threads 2"
    )


def diamond(fasta, identity):
    """It writes peer/out_cluster.tsv."""
    options = f"--approx-id {100 * identity:g} --member-cover 80 -p 2 -M 8G"
    files = f"-d {shlex.quote(str(fasta))} -o peer/out_cluster.tsv"
    return program("DIAMOND", f"diamond cluster {files} {options}")


def cd_hit(fasta, identity, nucleotides=False):
    name, shortest = ("cd-hit-est", 10) if nucleotides else ("cd-hit", 4)
    options = f"-c {identity} -T 2 -M 0 -d 0 -l {shortest}"
    return program("CD-HIT", f"{name} -i {shlex.quote(str(fasta))} -o peer/out {options}")


def k_means(npy, clusters, restarts):
    """It prints the TWCV."""
    fit = f"sklearn.cluster.KMeans({clusters}, n_init={restarts}, random_state=0).fit(X)"
    twcv = "((X.astype(float) - m.cluster_centers_[m.labels_]) ** 2).sum()"
    code = f"X = np.load('{npy}'); m = {fit}; print({twcv})"
    return script(f"KMeans, {restarts} restarts", "sklearn.cluster", code)


def birch(npy, threshold):
    """It prints the number of clusters."""
    fit = f"sklearn.cluster.Birch(threshold={threshold}, n_clusters=None).fit(np.load('{npy}'))"
    return script("Birch", "sklearn.cluster", f"print(len({fit}.subcluster_centers_))")


def faiss(train, queries):
    index = f"X = np.load('{train}'); index = faiss.IndexFlatL2(X.shape[1]); index.add(X)"
    return script("faiss", "faiss", f"{index}; index.search(np.load('{queries}'), 1)")
