"""What the operating system says about this process, and ways to give memory back to it."""

import ctypes
import mmap
import os
import re
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from streamclust.runtime.sizes import KIB, MIB

_PROC = Path("/proc/self")
_LIBC = ctypes.CDLL(None)

_has_host = True
_peak_with_child = 0


def _proc_text(name: str) -> str:
    """Empty where the system has no such file."""
    try:
        return (_PROC / name).read_text(errors="replace")
    except OSError:
        return ""


def _memory_status(key: str) -> int:
    if match := re.search(rf"{key}:\s*(\d+)", _proc_text("status")):
        return int(match[1]) * KIB
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * KIB


def resident_memory() -> int:
    return _memory_status("VmRSS")


def own_the_process() -> None:
    """Make caps bound this whole process, as the CLI's do, rather than what a call adds to it."""
    global _has_host
    _has_host = False


def host_memory() -> int:
    """What the program that called us holds, which no cap counts."""
    return resident_memory() if _has_host else 0


def note_child(peak: int) -> None:
    """Of a process that this one has just waited for."""
    global _peak_with_child
    _peak_with_child = max(_peak_with_child, resident_memory() + peak)


def peak_memory() -> int:
    return max(_memory_status("VmHWM"), _peak_with_child)


def cpu_model() -> list[str]:
    """Its name and its features, where the system lists them."""
    first = _proc_text("../cpuinfo").partition("\n\n")[0]
    return re.findall(r"^(?:model name|flags|Features|CPU part)\s*:.*", first, re.M)


def bytes_moved() -> tuple[int, int] | None:
    """Bytes read and written by all system calls so far, where the system counts them."""
    match = re.match(r"rchar: (\d+)\nwchar: (\d+)", _proc_text("io"))
    return (int(match[1]), int(match[2])) if match else None


def usable_cpus() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def imposed_memory_limits(cgroups: Path = Path("/sys/fs/cgroup")) -> Iterator[int]:
    """The limits of SLURM, and of this process's cgroup and those above it."""
    if per_node := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        yield per_node * MIB
    elif per_cpu := int(os.environ.get("SLURM_MEM_PER_CPU", 0)):
        yield per_cpu * int(os.environ.get("SLURM_CPUS_ON_NODE", 1)) * MIB
    for controller, group in re.findall(r"^\d+:(memory|):/(.*)$", _proc_text("cgroup"), re.M):
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            limit = cgroups / controller / folder / name
            if os.access(limit, os.R_OK) and (text := limit.read_text().strip()).isdigit():
                yield int(text)


def return_free_memory() -> None:
    """glibc keeps freed heap pages resident until it is asked."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)


def unmap_library_pages(library: str) -> None:
    """Drop a library's untouched, read-only pages from RSS. They come back if they are used."""
    mapping = rf"^(\w+)-(\w+) r-.p .*{library}.*\n(?:[A-Z].*\n)*?Anonymous:\s+(\d+)"
    for start, stop, changed in re.findall(mapping, _proc_text("smaps"), re.M):
        if changed == "0":
            size = ctypes.c_size_t(int(stop, 16) - int(start, 16))
            _LIBC.madvise(ctypes.c_void_p(int(start, 16)), size, mmap.MADV_DONTNEED)
