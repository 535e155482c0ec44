"""Choosing between the two engines, whose scores are equal."""

import sys
from importlib.util import find_spec

from streamclust.measures.alphabet import ScoringScheme
from streamclust.measures.score import Engine
from streamclust.runtime.memory import Cap
from streamclust.runtime.sizes import MIB

ENGINES = ("auto", "vector", "pyopal")

_CELLS_WORTH_COMPILING = 2e9  # pyopal is through these by the time that Numba has loaded


def compiler_shortfall(cap: Cap, module: str, beyond: int) -> int:
    """How far the cap is from holding a module's first compilation.

    That takes `beyond` MiB more than the score kernel's. Numba loads SciPy if it finds it.
    """
    if module in sys.modules:
        return 0
    return max((170 + beyond + 16 * bool(find_spec("scipy"))) * MIB - cap.free(), 0)


def require_compiler(cap: Cap, module: str, purpose: str, beyond: int) -> None:
    if shortfall := compiler_shortfall(cap, module, beyond):
        raise cap.refusal(shortfall, purpose)


def load_engine(choice: str, scheme: ScoringScheme, cap: Cap, cells: float) -> Engine:
    """`cells` is the most that the job may compute."""
    shortfall = compiler_shortfall(cap, "streamclust.measures.vector_engine", 0)
    if choice == "vector" and shortfall:
        raise cap.refusal(shortfall, "the vector engine")
    if choice == "pyopal" or (choice == "auto" and (shortfall or cells < _CELLS_WORTH_COMPILING)):
        from streamclust.measures.pyopal_engine import PyopalEngine

        return PyopalEngine(scheme, cap.longest_record)
    from streamclust.measures.vector_engine import VectorEngine

    return VectorEngine(scheme, cap.longest_record)
