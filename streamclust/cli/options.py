"""Each option that several commands take, declared once. The API checks the values."""

from collections.abc import Callable
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def once(name: str, **settings: Any) -> Decorator:
    """An option that users may think they can repeat, where click would keep only the last."""

    def single(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
        if len(values) > 1:
            raise click.UsageError(f"{name} is given twice; join its values with commas")
        return values[0] if values else None

    return click.option(name, multiple=True, callback=single, **settings)


def swept(name: str, **settings: Any) -> Decorator:
    """An option of `experiment` that may be repeated."""
    return click.option(
        name, multiple=True, callback=lambda _, __, given: given or None, **settings
    )


def output(metavar: str, help: str) -> Decorator:
    return click.option("-o", "--output", required=True, metavar=metavar, help=help)


debug = click.option("--debug", is_flag=True, expose_value=False, help="Show a traceback on error.")
memory = click.option(
    "--memory",
    metavar="SIZE",
    help="The cap on peak resident memory, such as 256M. [default: 80% of the cgroup's or SLURM's "
    "limit, or half the RAM if less]",
)
encoding = click.option(
    "--encoding", metavar="NAME", help="The encoding of the input text. [default: utf-8]"
)
reading = _together(
    encoding,
    click.option("--ids", metavar="FILE", help="Take only the records named here, one a line."),
)
level = click.option(
    "--level", type=int, metavar="N", help="Which level, if the store has several."
)
label_column = click.option(
    "--label-column", metavar="NAME", help="The column of labels, if a table has more than two."
)
labels = _together(
    click.option("--labels", metavar="TSV", help="The training records' labels, by ID."),
    label_column,
    click.option(
        "--label-encoding",
        metavar="NAME",
        help="The label tables' encoding. [default: as --encoding]",
    ),
)
truth = click.option("--truth", metavar="TSV", help="The queries' true labels, for the accuracy.")
alphabet = click.option(
    "--alphabet", metavar="protein|dna", help="What the sequences are. [default: judged]"
)
block_size = click.option(
    "--block-size", metavar="SIZE", help="The unit of I/O and of its report. [default: 64K]"
)
seed = click.option(
    "--seed", type=int, default=0, metavar="N", help="The seed of the random choices."
)
engine = click.option(
    "--engine",
    default="auto",
    metavar="auto|vector|pyopal",
    help="What computes exact scores; all give the same.",
)
running = _together(
    memory,
    click.option(
        "--threads",
        type=int,
        metavar="N",
        help="Worker threads. [default: all CPUs, as far as the cap allows]",
    ),
    click.option("--stats", metavar="FILE", help="Write the run's figures as JSON."),
)
resources = _together(
    running,
    click.option(
        "--buffer",
        metavar="SIZE",
        help="The most record data in one batch. [default: what the cap leaves]",
    ),
)
scoring = _together(
    alphabet,
    click.option(
        "--scoring-matrix",
        metavar="NAME",
        help="The substitution matrix. [default: PAM250; BLOSUM62 for --identity; NUC.4.4 for dna]",
    ),
    click.option(
        "--gap-open",
        type=int,
        metavar="COST",
        help="The cost of a gap's first residue. [default: 12; 16 for dna]",
    ),
    click.option(
        "--gap-extend",
        type=int,
        metavar="COST",
        help="The cost of each further residue of a gap. [default: 2; 1 for --identity; 4 for dna]",
    ),
)
matching = _together(
    click.option(
        "--search",
        metavar="exact|seeded",
        help="Compare all pairs, or those that share seeds. [default: seeded for --identity from "
        "0.4 up, or 0.75 for dna]",
    ),
    click.option(
        "--coverage",
        type=float,
        metavar="F",
        help="With --identity: the share of the longer sequence that the alignment must span.",
    ),
    click.option(
        "--min-score",
        type=int,
        metavar="S",
        help="With --identity: what a pair under 70% must also score. [default: 80]",
    ),
    scoring,
)
storing = _together(
    click.option(
        "--keep",
        default="deepest",
        metavar="deepest|all|prototypes",
        help="The levels whose members stay in the store.",
    ),
    click.option(
        "--store-format",
        metavar="hdf5|zarr",
        help="The format of the parts. [default: zarr if STORE ends in .zarr, else hdf5]",
    ),
    block_size,
    click.option("--force", is_flag=True, help="Replace a store, once the new one is complete."),
)
layout = _together(
    once(
        "--columns", metavar="A,B,3-9", help="A matrix's value columns, by name or position from 1."
    ),
    click.option(
        "--id-column", metavar="NAME|N|none", help="The column of a table's IDs. [default: judged]"
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether a table has a header. [default: judged]"
    ),
    click.option(
        "--skip-rows", type=int, metavar="N", help="Lines to pass over at a table's start."
    ),
    once("--na-values", metavar="A,B", help="Further spellings of a missing value."),
    click.option(
        "--decimal", metavar="point|comma", help="A table's decimal mark. [default: judged]"
    ),
    click.option(
        "--dataset", metavar="PATH", help="The matrix in an HDF5 file or Zarr group. [default: X]"
    ),
    click.option("--transpose/--no-transpose", default=None, help="Cluster a matrix's columns."),
    click.option(
        "--missing",
        metavar="mean|drop|error",
        help="Fill a missing value with its row's mean, reject the row, or stop. [default: mean]",
    ),
)
transforms = _together(
    click.option("--normalize-total", is_flag=True, help="Scale each row to a total of 10,000."),
    click.option(
        "--log2", is_flag=True, help="Take logarithms to base 2, after any --normalize-total."
    ),
    click.option(
        "--log1p", is_flag=True, help="Take the natural logarithm of 1 + x, in place of --log2."
    ),
    click.option("--standardize", is_flag=True, help="Give each row mean 0 and deviation 1, last."),
)
rows = _together(
    click.option(
        "--metric",
        metavar="euclidean|cosine|correlation",
        help="The distance between rows. [default: euclidean]",
    ),
    layout,
    transforms,
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on a Dask cluster that shares the output's file system.",
)
