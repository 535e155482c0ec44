"""Where the kernels' machine code is kept, and filling that from a process of its own."""

import hashlib
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from streamclust.runtime import system

_KERNELS = sorted(Path(__file__).with_name("kernels").glob("*.py"))

# Numba loads SciPy if it finds it, which costs memory and serves no kernel.
_SCRIPT = """
import sys
sys.modules["scipy"] = None
from streamclust.runtime.system import peak_memory
from {module} import rehearse
rehearse{arguments!r}
print(peak_memory())
"""
compiler_was_used = threading.Event()


def release_compiler() -> None:
    """Drop LLVM's pages from the resident memory, if loading a kernel has brought them in."""
    if compiler_was_used.is_set():
        compiler_was_used.clear()
        system.unmap_library_pages("libllvmlite")


@cache
def cache_folder() -> str:
    """Numba notices edits to a kernel's own file only, so the folder is named for all of them."""
    sources = b"".join(path.read_bytes() for path in _KERNELS)
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(root, "streamclust", hashlib.sha256(sources).hexdigest()[:16])


def _receipt(script: str) -> Path:
    """Named for all that makes Numba compile again: one home may serve many machines."""
    numba = find_spec("numba")
    files = [*_KERNELS, Path(numba.origin if numba and numba.origin else __file__)]
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    times = [(file, file.stat().st_mtime) for file in files]
    key = repr([script, sys.version, system.cpu_model(), settings, times])
    return Path(cache_folder(), f"compiled-{hashlib.sha256(key.encode()).hexdigest()[:16]}")


def compile_apart(module: str, *arguments: object) -> None:
    """Call a module's `rehearse`, once ever, since LLVM never gives back what compiling takes.

    If this fails, the kernels are compiled where they are first called.
    """
    script = _SCRIPT.format(module=module, arguments=arguments)
    if (receipt := _receipt(script)).exists():
        return
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", script]
    with suppress(OSError, subprocess.CalledProcessError):
        os.makedirs(cache_folder(), exist_ok=True)
        if os.access(cache_folder(), os.W_OK):
            peak = subprocess.check_output(
                command,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | settings,
            )
            system.note_child(int(peak))
            receipt.touch()
