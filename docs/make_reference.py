"""Writes reference.md from the commands and functions themselves: python -m docs.make_reference"""

import inspect
import textwrap
from collections import Counter
from pathlib import Path
from typing import get_args

import click

import streamclust
from streamclust.cli.commands import streamclust as cli

PAGE = Path(__file__).with_name("reference.md")
HEAD = """# Reference

Every command with its options, and the function that it calls. A keyword is its option's name, with
`_` for `-`. [Python](python.md) explains the results. `python -m docs.make_reference` writes this.
"""
METHODS = {"export": streamclust.Clustering.export, "info": streamclust.Clustering.info}


def options_of(command):
    """Each as its flags and its help."""
    with click.Context(command, show_default=True) as context:
        options = (each for each in command.params if isinstance(each, click.Option))
        records = (option.get_help_record(context) for option in options)
        return [(flags, " ".join(text.split())) for flags, text in records]


def table(options):
    rows = (
        " | ".join(c.replace("|", "\\|") for c in (f"`{flags}`", text)) for flags, text in options
    )
    return "\n".join(["| option | meaning |", "|---|---|", *(f"| {row} |" for row in rows)])


def keywords_of(function):
    """With those that its **options allow."""
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            names = get_args(parameter.annotation)[0].__annotations__
            yield from (inspect.Parameter(name, parameter.KEYWORD_ONLY) for name in sorted(names))
        elif parameter.name != "self":
            yield parameter.replace(annotation=parameter.empty)


def function_of(name):
    return METHODS.get(name) or getattr(streamclust, name, None)


def call_of(name):
    function = function_of(name)
    result = inspect.signature(function).return_annotation
    prefix = "streamclust.open(store)." if name in METHODS else "streamclust."
    signature = inspect.Signature(list(keywords_of(function)), return_annotation=result)
    text = f"{prefix}{name}{signature}".replace(f"{getattr(result, '__module__', '?')}.", "")
    return textwrap.fill(text, 100, subsequent_indent="    ")


def section(name, command, shared):
    with click.Context(command) as context:
        usage = " ".join(command.collect_usage_pieces(context))
    lines = [f"streamclust {name} {usage}", *([call_of(name)] if function_of(name) else [])]
    yield from (f"## {name}", inspect.cleandoc(command.help), "\n".join(["```text", *lines, "```"]))
    if own := [option for option in options_of(command) if option not in shared]:
        yield table(own)
    names = (
        f"`{flags.split()[0]}`" for flags, text in options_of(command) if (flags, text) in shared
    )
    yield textwrap.fill(
        f"[Shared](#shared-options): {', '.join(names)}.", 100, break_on_hyphens=False
    )


def reference():
    uses = Counter(option for command in cli.commands.values() for option in options_of(command))
    shared = [option for option, count in uses.items() if count > 1 and option[0].startswith("--")]
    sections = (
        text for name, command in cli.commands.items() for text in section(name, command, shared)
    )
    return "\n\n".join([HEAD.strip(), *sections, "## Shared options", table(shared)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
