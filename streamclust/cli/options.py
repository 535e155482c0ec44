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


def output(metavar: str, help: str) -> Decorator:
    return click.option("-o", "--output", required=True, metavar=metavar, help=help)


debug = click.option("--debug", is_flag=True, expose_value=False, help="Show a traceback on error.")
memory = click.option(
    "--memory",
    metavar="SIZE",
    help="The cap on peak resident memory, such as 256M. [default: 80% of the cgroup's or SLURM's "
    "limit, or half the RAM if less]",
)
reading = _together(
    click.option("--encoding", metavar="NAME", help="Of the input text. [default: utf-8]"),
    click.option("--ids", metavar="FILE", help="Take only the records named here, one a line."),
)
labels = _together(
    click.option("--labels", metavar="TSV", help="The training records' labels, by ID."),
    click.option(
        "--label-column", metavar="NAME", help="Needed if a table has more than two columns."
    ),
    click.option("--label-encoding", metavar="NAME", help="[default: as --encoding]"),
)
truth = click.option("--truth", metavar="TSV", help="The queries' true labels, for the accuracy.")
alphabet = click.option(
    "--alphabet", metavar="protein|dna", help="[default: judged from the input]"
)
block_size = click.option(
    "--block-size", metavar="SIZE", help="The unit of I/O and of its report. [default: 64K]"
)
seed = click.option("--seed", type=int, default=0, metavar="N", help="Of the random choices.")
running = _together(
    memory,
    click.option(
        "--threads", type=int, metavar="N", help="[default: all CPUs, as far as the cap allows]"
    ),
    click.option(
        "--engine",
        default="auto",
        metavar="auto|vector|pyopal",
        help="What computes the scores; all give the same.",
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
        help="[default: PAM250; BLOSUM62 for --identity; NUC.4.4 for dna]",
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
        help="The cost of each further one. [default: 2; 1 for --identity; 4 for dna]",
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
