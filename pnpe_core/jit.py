"""How this package compiles its loops, and keeps the machine code on disk.

Numba's own cache looks only at a function's file, so it would run old code after a change to an inlined
helper, and it raises on import where no folder can be written. Ours names each entry by a digest of all that
went into it. Entries never go stale, so any folder that can be read may supply them.
"""

import hashlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba lets a function inherit what is not stated from whichever caller compiles it first.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": False,
    "forceinline": False,
    "_nrt": True,
    "no_cfunc_wrapper": True,
}


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL. Sums keep their written order."""
    return _cached(numba.njit(nogil=True, **_OPTIONS)(function))


def reassociated(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, which lets LLVM vectorise them."""
    return _cached(numba.njit(nogil=True, **_OPTIONS | {"fastmath": {"reassoc", "contract"}})(function))


def inlined(function: Function) -> Function:
    """Compile into the callers, for helpers that Python never calls and that allocate nothing.

    They count no references, which would cost more than their work.
    """
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS | {"forceinline": True, "_nrt": False})(function)


def subroutine(function: Function) -> Function:
    """As `inlined`, for a helper that is too long to copy into each caller."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS | {"_nrt": False})(function)


def reduction(function: Function) -> Function:
    """As `subroutine`, for sums and extremes that LLVM may reorder and so vectorise. It tests for no NaN."""
    options = _OPTIONS | {"_nrt": False, "fastmath": {"reassoc", "nnan", "nsz"}}
    return numba.njit(no_cpython_wrapper=True, **options)(function)


def _cached(dispatcher: Any) -> Any:
    if is_jitted(dispatcher):  # not under NUMBA_DISABLE_JIT
        dispatcher._cache = _DiskCache(dispatcher)
    return dispatcher


def cache_folders() -> list[Path]:
    """All are read. The first that can be written gets new entries."""
    named = [Path(numba.config.CACHE_DIR, "pnpe")] if numba.config.CACHE_DIR else []
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pnpe")
    return [*named, Path(__file__).parent / "__pycache__", users]


def source_digest(dispatcher: Any) -> str:
    """Of a compiled function's code, and of every function, constant and tuple class that it reaches."""
    return hashlib.sha256(repr(list(_ingredients(dispatcher, set()))).encode()).hexdigest()


def _ingredients(value: Any, seen: set[int]) -> Iterator[Any]:
    if isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, int | float | str | np.generic):
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        if is_jitted(value):
            function, options = value.py_func, value.targetoptions
            yield {name: sorted(held) if isinstance(held, set) else held for name, held in options.items()}
            yield from _ingredients((*function.__annotations__.values(), function.__defaults__), seen)
            yield from _code_ingredients(function.__code__, function.__globals__, seen)
        elif hasattr(value, "_fields"):  # a NamedTuple class
            yield value.__module__, value.__name__, value._fields
            yield from _ingredients(tuple(value.__annotations__.values()), seen)
        elif inspect.isfunction(value):  # `register_jitable`
            yield from _code_ingredients(value.__code__, value.__globals__, seen)
        elif hasattr(value, "_defn"):  # an intrinsic: plain Python that may use anything in its file
            yield hashlib.sha256(Path(inspect.getfile(value._defn)).read_bytes()).digest()


def _code_ingredients(code: CodeType, names: dict[str, Any], seen: set[int]) -> Iterator[Any]:
    yield code.co_code, code.co_names, code.co_varnames
    for constant in code.co_consts:
        yield from _code_ingredients(constant, names, seen) if isinstance(constant, CodeType) else [constant]
    for value in (names.get(name) for name in code.co_names):
        if isinstance(value, ModuleType) and value.__name__.startswith("pnpe"):
            value = tuple(vars(value).get(name) for name in code.co_names)
        yield from _ingredients(value, seen)


class _DiskCache(NullCache):
    """Each signature has files of its own, so processes that compile at once cannot mix their entries."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    @cached_property
    def _source(self) -> str:
        return source_digest(self._dispatcher)  # at first use, when every helper has been defined

    def _entry(self, folder: Path, signature: Any, codegen: Any) -> IndexDataCacheFile:
        function = self._dispatcher.py_func
        versions = numba.__version__, np.__version__, sys.version_info[:2], numba.config.BOUNDSCHECK
        key = repr((function.__module__, self._source, str(signature), codegen.magic_tuple(), versions))
        name = f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"
        return IndexDataCacheFile(str(folder), name, None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(
            context
        )  # Numba's own cache imports the whole compiler here, which loading does not need
        for folder in cache_folders():
            with suppress(OSError):
                if payload := self._entry(folder, signature, context.codegen()).load(None):
                    return CompileResult._rebuild(context, *payload)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        for folder in cache_folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                return self._entry(folder, signature, result.codegen).save(None, result._reduce())
