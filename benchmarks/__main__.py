"""Time every feature, as a command and as a call, beside a peer or beside reading its input.

python -m benchmarks [--quick] [--size SIZE] [--seed N] [--inputs DIR] [--json FILE] [PATTERN]

A regular expression chooses features by their names. --inputs keeps the generated files
for the next run. --quick runs everything once on tiny inputs, to show that it works. Linux only.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import streamclust
from benchmarks import peers
from benchmarks.feature_inputs import SIZES, Inputs
from benchmarks.features import CALLS, FEATURES, FIRST_USES
from benchmarks.harness import STREAMCLUST, print_head, print_row, print_setting, run_peer, succeed
from streamclust.cli.commands import streamclust as cli
from streamclust.runtime import system
from streamclust.runtime.sizes import KIB, MIB

CAP = "256M"
LONG_ENOUGH = 1.5  # seconds; a shorter run is repeated
IMPORTS = "import csv, numpy as np, pandas, streamclust; from sklearn.cluster import Birch, KMeans"


def clear_output():
    shutil.rmtree("out", ignore_errors=True)
    Path("out").unlink(missing_ok=True)


def fastest(run, repeats):
    """Of up to so many runs, each of which gives its seconds and its peak memory."""
    runs = []
    while len(runs) < repeats and sum(seconds for seconds, _ in runs) < LONG_ENOUGH:
        clear_output()
        runs.append(run())
    return min(runs)


def capped(words):
    takes_cap = words[0] in cli.commands and words[0] != "info"
    return [*words, *["--memory", CAP] * takes_cap]


def as_command(words, **options):
    done = succeed([STREAMCLUST, *capped(words)], **options)
    return done.seconds, done.peak


def in_process(call):
    """Its seconds, and what it adds to this process."""
    system.return_free_memory()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = system.resident_memory(), time.perf_counter()
    call()
    seconds, status = time.perf_counter() - start, Path("/proc/self/status").read_text()
    return seconds, max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB - before, 0)


def as_call(words):
    """The function that the command calls, with the keywords that its options become."""
    name, *arguments = capped(words)
    keywords = cli.commands[name].make_context(name, arguments).params
    keywords.pop("everything", None)
    if name in ("export", "info"):
        store = keywords.pop("store")
        return in_process(lambda: getattr(streamclust.open(store), name)(**keywords))
    return in_process(lambda: getattr(streamclust, name)(**keywords))


def beside(peer):
    is_ours = peer.words[0] in cli.commands
    done = run_peer(peer._replace(words=[STREAMCLUST, *capped(peer.words)]) if is_ours else peer)
    return done.seconds, done.peak


def time_feature(feature, inputs, repeats):
    words, peer = feature.command.split(), feature.beside
    inputs.provide([*words, *re.findall(r"'([\w.]+)'", peer.words[-1])])
    row = {"beside": peer.name}
    if words[0] in cli.commands:
        row["call"] = fastest(lambda: as_call(words), repeats)
    row["command"] = fastest(lambda: as_command(words), repeats)
    if peer.is_installed:
        row["peer"] = fastest(lambda: beside(peer), repeats)
        row["ratio"] = row["command"][0] / row["peer"][0]
    return row


def time_call(call, inputs, repeats):
    inputs.provide(re.findall(r"'([\w.]+)'", call.setup))
    exec(f"{IMPORTS}; {call.setup}", names := {})
    ours, theirs = (
        fastest(lambda code=code: in_process(lambda: exec(code, names)), repeats)
        for code in (call.code, call.beside)
    )
    return {"call": ours, "beside": call.beside_name, "peer": theirs, "ratio": ours[0] / theirs[0]}


def time_first_use(command, inputs):
    inputs.provide(words := command.split())
    with tempfile.TemporaryDirectory() as cache:
        cold = os.environ | {"XDG_CACHE_HOME": cache}
        first, second = (fastest(lambda: as_command(words, env=cold), 1) for _ in range(2))
    return {"command": first, "beside": "its second run", "peer": second}


def warm_up():
    """Compile and load the kernels."""
    with working_folder(None):
        for words in map(str.split, FIRST_USES):
            Inputs(SIZES["tiny"], 0).provide(words)
            fastest(lambda words=words: as_call(words), 1)


def rows_for(size, options):
    inputs, repeats = Inputs(SIZES[size], options.seed), 1 if options.quick else 3

    def is_chosen(name):
        return re.search(options.pattern, name)

    for feature in FEATURES:
        if is_chosen(feature.name) and (options.quick or size in feature.sizes):
            yield feature.name, time_feature(feature, inputs, repeats)
    for call in CALLS if options.quick or size != "tiny" else ():
        if is_chosen(call.name):
            yield call.name, time_call(call, inputs, repeats)
    for command in FIRST_USES[: 1 if options.quick else None] if size == "tiny" else ():
        if is_chosen(name := f"first `{command.replace(' -o out', '')}`"):
            yield name, time_first_use(command, inputs)


@contextmanager
def working_folder(kept):
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(kept or temporary)).mkdir(parents=True, exist_ok=True)
        with chdir(folder):
            yield


def cost(measured):
    return f"{measured[0]:.2f} s, {measured[1] / MIB:.0f} MiB" if measured else ""


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path)
    parser.add_argument("--inputs", type=Path)
    options, results = parser.parse_args(), []
    print_setting()
    warm_up()
    for size in ["tiny"] if options.quick else options.size or SIZES:
        print_head(f"{size} inputs", "command", "call", "beside", "its cost", "ratio")
        with working_folder(options.inputs and options.inputs / f"{size}-{options.seed}"):
            for name, row in rows_for(size, options):
                results.append({"feature": name, "size": size, **row})
                ours = cost(row.get("command")), cost(row.get("call"))
                ratio = f"{row['ratio']:.2f}" if "ratio" in row else ""
                theirs = cost(row.get("peer")) or "not installed"
                print_row(name, *ours, row["beside"], theirs, ratio)
        print()
    if options.json:
        options.json.write_text(json.dumps({"versions": peers.versions(), "results": results}))


if __name__ == "__main__":
    main()
