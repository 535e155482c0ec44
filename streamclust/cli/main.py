"""The entry point: the one place where errors and signals become messages and exit codes."""

import gc
import os
import signal
import sys
import threading
from types import FrameType
from typing import NoReturn

import click

from streamclust.cli.commands import streamclust
from streamclust.errors import StreamclustError
from streamclust.runtime.system import own_the_process


def _terminate(number: int, _: FrameType | None) -> NoReturn:
    """Unwind as Ctrl-C does, so that temporary files are removed."""
    sys.exit(128 + number)


def _raise_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a signal's exception if it lands in a finaliser, and h5py runs many."""
    numbers: dict[type, int] = {KeyboardInterrupt: signal.SIGINT, SystemExit: signal.SIGTERM}
    if number := numbers.get(lost.exc_type):
        threading.Timer(0.01, os.kill, (os.getpid(), number)).start()
    else:
        sys.__unraisablehook__(lost)


def _describe(error: BaseException) -> tuple[str, int]:
    match error:
        case KeyboardInterrupt():
            return "interrupted", 128 + signal.SIGINT
        case BrokenPipeError():
            return "", 128 + signal.SIGPIPE
        case StreamclustError():
            return str(error), error.exit_code
        case click.ClickException():
            return " ".join(error.format_message().split()), error.exit_code
        case OSError(errno=int(number)):
            place = "" if error.filename is None else f"{error.filename}: "
            return place + os.strerror(number), 1
        case MemoryError():
            return "out of memory; set --memory to what this machine can spare", 1
    return f"{type(error).__name__}: {error} (--debug shows where)", 1


def main() -> None:
    arguments = sys.argv[1:]
    own_the_process()
    gc.set_threshold(20_000)  # or collecting during the imports takes a tenth of a small run
    signal.signal(signal.SIGTERM, _terminate)
    sys.unraisablehook = _raise_again
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # --threads covers BLAS, and its pool slows the start
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would load it, for nothing
    try:
        with streamclust.make_context("streamclust", arguments or ["--help"]) as context:
            streamclust.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except (Exception, KeyboardInterrupt) as error:
        if "--debug" in sys.argv:
            raise
        message, code = _describe(error)
        if message:
            click.echo(f"streamclust: {message}", err=True)
        else:  # Python would try to flush the closed pipe once more
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(code)
    gc.freeze()  # or Python would spend a tenth of a second taking Numba apart
