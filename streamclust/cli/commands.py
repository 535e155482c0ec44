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
    """Cluster sequences larger than memory, inside a memory cap, with every disk block counted."""


@streamclust.command()
@click.argument("folder", metavar="[DIR]", default="streamclust-demo", type=Path)
@options.debug
def demo(folder: Path) -> None:
    """Make synthetic protein families in DIR, and cluster them."""
    from streamclust.cli.demo import run_demo

    run_demo(folder)


@streamclust.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.output("STORE", "The folder to write.")
@options.once(
    "--score",
    required=True,
    metavar="T,...",
    help="One Smith-Waterman score per level, rising. A record joins its nearest leader if it "
    "scores above this.",
)
@options.scoring
@options.encoding
@click.option(
    "--keep",
    default="deepest",
    metavar="deepest|all|prototypes",
    help="The levels whose members stay in the store.",
)
@click.option(
    "--store-format", metavar="hdf5|zarr", help="[default: zarr if STORE ends in .zarr, else hdf5]"
)
@options.block_size
@click.option("--force", is_flag=True, help="Replace a store, once the new one is complete.")
@options.resources
@options.debug
def cluster(**given: Any) -> None:
    """Cluster FASTA files with Leaders-Subleaders.

    An INPUT may be compressed, or - for standard input. Repeat the command to resume it.
    """
    result = api.cluster(progress=sys.stderr.isatty(), **given)
    if result.was_finished:
        click.echo(f"{result.path} is already finished; nothing was changed", err=True)
    else:
        click.echo(f"{result.summary()}\n\nclusters: {result.path / 'clusters.tsv'}", err=True)


@streamclust.command()
@click.argument("store")
@options.output("FILE", "The file to write, or - for standard output.")
@click.option("--format", required=True, metavar="tsv|pairs|fasta", help="What to write.")
@click.option("--level", type=int, metavar="N", help="Needed if the store has several levels.")
@click.option("--records", metavar="leaders|all", help="[default: leaders for fasta, else all]")
@click.option("--cluster", type=int, metavar="N", help="Only this cluster.")
@options.memory
@options.debug
def export(store: str, **given: Any) -> None:
    """Write a store's clusters as a table, as pairs or as FASTA."""
    api.open(store).export(**given)


@streamclust.command()
@click.argument("store")
@options.debug
def info(store: str) -> None:
    """Show what a store holds, and what it cost to make."""
    click.echo(api.open(store).info())
