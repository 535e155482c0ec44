"""The one way a function becomes a kernel, and where its machine code is kept."""

import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target

from streamclust.measures.kernel_cache import cache_folder, compiler_was_used, release_compiler
from streamclust.runtime import system

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's view of the CPU, so that NUMBA_CPU_NAME and NUMBA_CPU_FEATURES are honoured.
CPU_FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))

# Kernels fill the caller's arrays and never allocate, so reference counts would be pure cost.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Tidier(event.Listener):  # type: ignore[misc]
    """Compiling is a command's peak of memory, so give back what each function took."""

    def on_start(self, _: Any) -> None:
        pass

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"].py_func.__module__.startswith(__package__):
            gc.collect(1)
            system.return_free_memory()
            compiler_was_used.set()
            release_compiler()


event.register("numba:compile", _Tidier())


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first load all that it can compile, which takes longer than a small job."""
        compiler_was_used.set()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    hosts_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache_folder()
    with suppress(RuntimeError):  # no folder is writable: compile on every run
        compiled._cache = _Cache(function)
    numba.config.CACHE_DIR = hosts_folder
    return cast(Function, compiled)


class _LinkedOnly(JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise a subroutine and emit its machine code again inside each caller."""

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy, for the kernels
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _SubroutineCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _LinkedOnly(target.codegen(), "subroutine"), *rest)


_SUBROUTINE = {"no_cpython_wrapper": True, "pipeline_class": _SubroutineCompiler, **_OPTIONS}


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call; it is cached as a part of them."""
    return cast(Function, numba.njit(**_SUBROUTINE)(function))


def inlined(function: Function) -> Function:
    """As `subroutine`, for one so small that passing its arrays would cost more than its work."""
    return cast(Function, numba.njit(forceinline=True, **_SUBROUTINE)(function))


def spliced(function: Function) -> Function:
    """As `inlined`, for one that returns a view, which a real call may not. It compiles slower."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
