"""Every feature, with what it is timed beside. Files are those of `feature_inputs`."""

from typing import NamedTuple

from benchmarks import peers
from benchmarks.peers import Peer, script


class Feature(NamedTuple):
    name: str
    command: str  # a file or store that it makes is called `out`
    beside: Peer
    sizes: tuple[str, ...] = ("small", "large")


class Call(NamedTuple):
    """What only Python offers. `setup` is not timed, and `beside` runs in the same process."""

    name: str
    setup: str
    code: str
    beside_name: str
    beside: str


def _read_fasta(path):
    records = f"Bio.SeqIO.FastaIO.SimpleFastaParser(xopen.xopen('{path}', threads=0))"
    return script("reading: Biopython", "Bio.SeqIO.FastaIO, xopen", f"sum(1 for _ in {records})")


def _read_table(path, options="sep='\\t'"):
    return script("reading: pandas", "pandas", f"pandas.read_csv('{path}', index_col=0, {options})")


def _read_hdf5(path, *arrays):
    return script("reading: h5py", "h5py", f"[h5py.File('{path}')[name][:] for name in {arrays}]")


def _loop(code):
    return script("pyopal loop", "tests.plain_loops as p", code)


def _reading(name, path, beside, options=""):
    """`thresholds` reads everything, and does next to nothing with a sample so small."""
    return Feature(f"read {name}", f"thresholds {path} --sample 3 {options}", beside)


def _by_identity(name, fasta, identity, peer, **options):
    command = f"cluster {fasta} -o out --identity {identity}"
    return Feature(name, command, peer(fasta, identity, **options))


def _export(name, options):
    return Feature(f"export {name}", f"export families -o out --format {name} {options}", FASTA)


FASTA, TABLE = _read_fasta("proteins.fa"), _read_table("rows.tsv")
_FEW = _read_fasta("few.fa")
_SPARSE = "X/data", "X/indices", "X/indptr"
_NPY = script("reading: NumPy", "numpy", "np.load('rows.npy')")
_PYTHON = script("importing NumPy", "numpy", "")

FEATURES = [
    Feature("start-up", "--help", _PYTHON, ("tiny",)),
    Feature("info", "info families", _PYTHON, ("tiny",)),
    Feature("100 sequences by score", "cluster proteins.fa -o out --score 200", _PYTHON, ("tiny",)),
    Feature(
        "100 sequences by identity", "cluster proteins.fa -o out --identity 0.9", _PYTHON, ("tiny",)
    ),
    _reading("FASTA", "proteins.fa", FASTA),
    _reading("FASTA, gzip", "proteins.fa.gz", _read_fasta("proteins.fa.gz")),
    _reading("FASTA, zstd", "proteins.fa.zst", _read_fasta("proteins.fa.zst")),
    _reading("FASTA of peptides", "peptides.fa", _read_fasta("peptides.fa")),
    _reading("TSV", "rows.tsv", TABLE),
    _reading("CSV with missing values", "gaps.csv", _read_table("gaps.csv", "")),
    _reading("decimal commas", "commas.csv", _read_table("commas.csv", "sep=';', decimal=','")),
    _reading("TSV, transposed", "wide.tsv", _read_table("wide.tsv"), "--transpose"),
    _reading(".npy", "rows.npy", _NPY),
    _reading("HDF5", "rows.h5", _read_hdf5("rows.h5", "X")),
    _reading("Zarr", "rows.zarr", script("reading: zarr", "zarr", "zarr.load('rows.zarr')")),
    _reading("loom", "rows.loom", _read_hdf5("rows.loom", "matrix", "col_attrs/CellID")),
    _reading(".h5ad, CSR", "cells.h5ad", _read_hdf5("cells.h5ad", *_SPARSE)),
    _reading(".h5ad, CSC", "columns.h5ad", _read_hdf5("columns.h5ad", *_SPARSE)),
    _reading(
        "Matrix Market",
        "cells.mtx",
        script("reading: SciPy", "scipy.io", "scipy.io.mmread('cells.mtx').tocsr()"),
    ),
    _by_identity("identity 0.9", "proteins.fa", 0.9, peers.linclust),
    Feature(
        "identity 0.9, Zarr store",
        "cluster proteins.fa -o out --identity 0.9 --store-format zarr",
        Peer("HDF5 store", ["cluster", "proteins.fa", "-o", "peer/out", "--identity", "0.9"], True),
    ),
    _by_identity("identity 0.5", "new.fa", 0.5, peers.diamond),
    _by_identity("identity, peptides", "peptides.fa", 0.9, peers.cd_hit),
    _by_identity("identity, nucleotides", "genes.fa", 0.95, peers.cd_hit, nucleotides=True),
    Feature(
        "exact score, one thread",
        "cluster few.fa -o out --score 200,700 --threads 1",
        _loop("p.leaders_subleaders(p.read_fasta('few.fa'), [200, 700], p.Scorer())"),
    ),
    Feature(
        "nnc by score, one thread",
        "nnc few.fa queries.fa -o out --threads 1",
        _loop(
            "c = p.Classifier(p.read_fasta('few.fa'), [], p.Scorer()); "
            "[c.classify(residues, 'nnc') for _, residues in p.read_fasta('queries.fa')]"
        ),
    ),
    Feature("classify by score", "classify by_score queries.fa -o out --method subleader", _FEW),
    Feature(
        "classify by identity, with labels",
        "classify families new.fa -o out --method subleader --labels labels.tsv",
        FASTA,
    ),
    Feature("thresholds", "thresholds proteins.fa", FASTA),
    Feature("experiment", "experiment few.fa -o out --score 200,700", _FEW),
    Feature("update by a tenth", "update families new.fa -o out", FASTA),
    _export("tsv", "--level 2"),
    _export("pairs", "--level 2"),
    _export("clstr", "--level 2"),
    _export("fasta", "--records all"),
    Feature("verify", "verify families", FASTA),
    Feature("report", "report families -o out", FASTA),
    Feature("kmeans", "kmeans rows.npy -k 40 -o out", peers.k_means("rows.npy", 40, 10)),
    Feature(
        "kmeans, igka",
        "kmeans queries.npy -k 40 -o out --method igka",
        peers.k_means("queries.npy", 40, 50),
    ),
    Feature(
        "kmeans, sparse",
        "kmeans cells.h5ad -k 20 -o out --normalize-total --log1p",
        _read_hdf5("cells.h5ad", *_SPARSE),
    ),
    Feature("leaders on rows", "cluster rows.npy -o out --distance 9", peers.birch("rows.npy", 7)),
    Feature(
        "nnc on rows", "nnc rows.npy queries.npy -o out", peers.faiss("rows.npy", "queries.npy")
    ),
    Feature("classify rows", "classify modules rows.tsv -o out", TABLE),
    Feature("export centres", "export modules -o out --format centres", TABLE),
    Feature("enrich", "enrich modules categories.tsv -o out", _read_table("categories.tsv")),
    Feature("report on rows", "report modules -o out", TABLE),
]

# Each is also run with an empty kernel cache.
FIRST_USES = [
    "cluster few.fa -o out --score 200 --engine vector",
    "cluster few.fa -o out --identity 0.9",
    "cluster few.fa -o out --identity 0.3",
    "cluster rows.npy -o out --distance 9",
    "kmeans rows.npy -k 4 -o out",
    "kmeans rows.npy -k 4 -o out --method igka",
]

_ROWS = "X = np.load('rows.npy')"
CALLS = [
    Call(
        "`kmeans` on an array",
        _ROWS,
        "streamclust.kmeans(X, k=40).labels",
        "KMeans, 10 restarts",
        "KMeans(40, n_init=10, random_state=0).fit(X)",
    ),
    Call(
        "`GeneticKMeans.predict`",
        f"{_ROWS}; ours = streamclust.GeneticKMeans(40).fit(X[:2000]); "
        "theirs = KMeans(40).fit(X[:2000])",
        "ours.predict(X)",
        "KMeans.predict",
        "theirs.predict(X)",
    ),
    Call(
        "`LeadersSubleaders.fit`",
        f"{_ROWS}[:50_000]",
        "streamclust.LeadersSubleaders(9).fit(X)",
        "Birch",
        "Birch(threshold=7, n_clusters=None).fit(X)",
    ),
    Call(
        "`to_pandas`",
        "store = streamclust.open('families')",
        "store.to_pandas()",
        "reading: pandas",
        "pandas.read_csv('families/clusters.tsv', sep='\\t')",
    ),
    Call(
        "`assignments`",
        "store = streamclust.open('families')",
        "sum(1 for _ in store.assignments())",
        "reading: csv",
        "sum(1 for _ in csv.DictReader(open('families/clusters.tsv'), delimiter='\\t'))",
    ),
]
