"""The commands. Each imports the engine only when it runs, so that --help is instant."""

import sys
from pathlib import Path
from typing import Any

import click

import streamclust as api
from streamclust.cli import options

_SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100}


@click.group(context_settings=_SETTINGS)
@click.version_option(api.__version__)
@options.debug
def streamclust() -> None:
    """Cluster sequences and matrices larger than memory, inside a memory cap, with counted I/O."""


@streamclust.command()
@click.argument("folder", metavar="[DIR]", default="streamclust-demo", type=Path)
@options.debug
def demo(folder: Path) -> None:
    """Make synthetic protein families in DIR, cluster them and classify more."""
    from streamclust.cli.demo import run_demo

    run_demo(folder)


@streamclust.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.output("STORE", "The folder to write.")
@options.once(
    "--score",
    metavar="T,...",
    help="One Smith-Waterman score per level, rising. A record joins its nearest leader if it "
    "scores above this.",
)
@options.once(
    "--identity",
    metavar="F,...",
    help="Or one fraction per level, rising: the share of a record's residues that must be "
    "identical to its leader's.",
)
@options.once(
    "--distance",
    metavar="D,...",
    help="Or, for matrices, one distance per level, falling: how far a row may be from its leader.",
)
@click.option(
    "--order",
    metavar="input|length",
    help="The order in which records meet the leaders. [default: length for --identity, else "
    "input]",
)
@options.matching
@options.reading
@options.rows
@options.storing
@options.engine
@options.resources
@options.scheduler
@options.debug
def cluster(**given: Any) -> None:
    """Cluster FASTA files or matrices with Leaders-Subleaders.

    An INPUT may be compressed, or - for standard input. Repeat the command to resume it.
    """
    _report(api.cluster(progress=sys.stderr.isatty(), **given))


@streamclust.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.once(
    "-k",
    required=True,
    metavar="K,...",
    help="The number of clusters. Of several, the best by silhouette is kept.",
)
@options.output("STORE", "The folder to write.")
@click.option(
    "--method",
    default="memetic",
    metavar="NAME",
    help="memetic; the paper's igka, fgka or hgka; or its baselines lloyd and som.",
)
@options.seed
@click.option(
    "--population",
    type=int,
    metavar="N",
    help="Solutions in a generation. [default: 50; for memetic 4 to 20, by size]",
)
@click.option(
    "--generations",
    type=int,
    metavar="N",
    help="Or steps, or epochs. [default: 100; for memetic and lloyd until they stall; 30 for som]",
)
@click.option(
    "--mutation",
    type=float,
    metavar="P",
    help="The chance for each allele, in the paper's methods. [default: 0.0005]",
)
@click.option(
    "--bounds/--no-bounds", default=True, help="Whether igka and hgka skip rows by distance bounds."
)
@options.encoding
@options.layout
@options.transforms
@options.storing
@options.resources
@options.scheduler
@options.debug
def kmeans(**given: Any) -> None:
    """Split the rows of matrices into K clusters.

    An INPUT is a table, .npy, HDF5, Zarr, .h5ad, loom, or a 10x matrix.
    """
    _report(api.kmeans(progress=sys.stderr.isatty(), **given).store)


@streamclust.command()
@click.argument("store")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="NEW_STORE", help="Leave STORE as it is, and link its parts."
)
@click.option(
    "--existing",
    default="error",
    metavar="error|skip|keep",
    help="For records whose IDs the store has: stop, leave them out, or add them again.",
)
@click.option("--force", is_flag=True, help="Replace NEW_STORE, or drop another unfinished update.")
@options.alphabet
@options.reading
@options.layout
@options.engine
@options.resources
@options.scheduler
@options.debug
def update(**given: Any) -> None:
    """Add records to a store made by cluster. No old record changes its clusters.

    Repeat the command to resume it; it adds nothing twice.
    """
    _report(api.update(progress=sys.stderr.isatty(), **given))


def _report(result: "api.Clustering") -> None:
    if result.was_finished:
        click.echo(f"{result.path} is already finished; nothing was changed", err=True)
    else:
        click.echo(f"{result.summary()}\n\nclusters: {result.path / 'clusters.tsv'}", err=True)


@streamclust.command()
@click.argument("store")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@options.output("OUT.tsv", "The table to write, or - for standard output.")
@click.option(
    "--method",
    metavar="NAME",
    help="leader, leader-members, subleader, subleader-members or nnc. [default: nnc, or subleader "
    "if the store has no members]",
)
@options.labels
@options.truth
@options.alphabet
@options.layout
@options.reading
@options.engine
@options.resources
@options.scheduler
@options.debug
def classify(**given: Any) -> None:
    """Find each query's nearest record in a store, or its nearest k-means centre."""
    click.echo(api.classify(progress=sys.stderr.isatty(), **given).summary(), err=True)


@streamclust.command()
@click.argument("train")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@options.output("OUT.tsv", "The table to write, or - for standard output.")
@options.once("--score", metavar="T", help="Add a column that says who scores above this.")
@options.once("--identity", metavar="F", help="Compare by identity, and say who reaches this.")
@options.once("--distance", metavar="D", help="For matrices: say who is at most this far.")
@options.labels
@options.truth
@options.matching
@options.reading
@options.rows
@options.block_size
@options.engine
@options.resources
@options.scheduler
@options.debug
def nnc(**given: Any) -> None:
    """Find each query's nearest record in a FASTA file or a matrix, with no store.

    TRAIN streams past once for each buffer of queries. --ids selects among the queries.
    """
    click.echo(api.nnc(progress=sys.stderr.isatty(), **given).summary(), err=True)


@streamclust.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.labels
@click.option("--sample", type=int, default=2000, metavar="N", help="The most records to compare.")
@options.seed
@options.scoring
@options.reading
@options.rows
@options.engine
@options.running
@options.debug
def thresholds(**given: Any) -> None:
    """Suggest values for --score or --distance, from a sample of the input."""
    click.echo(api.thresholds(progress=sys.stderr.isatty(), **given).summary())


@streamclust.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.output("DIR", "The folder for the split and the results.")
@options.swept("--score", metavar="T,...", help="One score for each level.")
@options.swept("--identity", metavar="F,...", help="Or one identity for each level.")
@options.swept("--distance", metavar="D,...", help="Or, for matrices, one distance for each level.")
@options.swept(
    "--buffer",
    metavar="SIZE",
    help="The most record data in one batch. [default: one for each case]",
)
@options.swept("--block-size", metavar="SIZE", help="The unit of I/O. [default: to suit the input]")
@click.option("--test", metavar="FILE", help="The test records. [default: a quarter of the input]")
@options.seed
@options.labels
@click.option(
    "--store-format", default="hdf5", metavar="hdf5|zarr", help="The format of the stores tried."
)
@options.matching
@options.reading
@options.rows
@options.engine
@options.running
@options.debug
def experiment(**given: Any) -> None:
    """Compare the five classifiers on time, accuracy and disk I/O.

    Repeat --score, --identity, --distance, --buffer or --block-size to try every combination.
    """
    result = api.experiment(progress=sys.stderr.isatty(), **given)
    click.echo(result.summary())
    click.echo(f"\nsaved as {result.path / 'experiment.tsv'} and .json", err=True)


@streamclust.command()
@click.argument("store")
@options.output("FILE", "The file to write, or - for standard output.")
@click.option(
    "--format", required=True, metavar="tsv|pairs|clstr|fasta|centres", help="What to write."
)
@options.level
@click.option(
    "--records", metavar="leaders|all", help="Which records. [default: leaders for fasta, else all]"
)
@click.option("--cluster", type=int, metavar="N", help="Only this cluster.")
@click.option("--index", is_flag=True, help="With fasta, write FILE.fai too.")
@options.memory
@options.debug
def export(store: str, **given: Any) -> None:
    """Write a store's clusters as a table, pairs, CD-HIT's .clstr, FASTA, or centres."""
    api.open(store).export(**given)


@streamclust.command()
@click.argument("store")
@click.argument("annotations")
@options.output("OUT.tsv", "The table to write, or - for standard output.")
@options.level
@options.label_column
@options.encoding
@options.running
@options.debug
def enrich(**given: Any) -> None:
    """Test each cluster for each category of genes.

    ANNOTATIONS is GMT, SGD's GO slim mapping, or a table of genes and their categories.
    """
    click.echo(api.enrich(**given).summary(), err=True)


@streamclust.command()
@click.argument("store")
@options.debug
def info(store: str) -> None:
    """Show what a store holds, and what it cost to make."""
    click.echo(api.open(store).info())


@streamclust.command()
@click.argument("store")
@click.option(
    "--sample",
    type=int,
    default=2000,
    metavar="N",
    help="The members to check at each level, with a tenth as many leaders.",
)
@click.option("--all", "everything", is_flag=True, help="Check every member and leader.")
@options.seed
@options.engine
@options.running
@options.debug
def verify(sample: int, everything: bool, **given: Any) -> None:
    """Check a store's checksums, members and leaders, with no seeds and no band.

    Exits with 1 if a member is below its threshold, or an exact search missed a merge.
    """
    result = api.verify(
        sample=None if everything else sample, progress=sys.stderr.isatty(), **given
    )
    click.echo(result.summary())
    sys.exit(not result.passed)


@streamclust.command()
@click.argument("store")
@options.output("OUT.html", "The page to write, or - for standard output.")
@options.memory
@options.debug
def report(**given: Any) -> None:
    """Write one HTML page about a store or an experiment, which works offline."""
    api.report(**given)
