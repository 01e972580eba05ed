"""Threads that share a compiled loop without the interpreter.

A product often takes under a millisecond, and waking a thread or handing it the interpreter's lock a good
part of that. So helpers wait in compiled code, on a *board* where their owner posts a loop and its count of
pieces. Whoever is free claims the next piece. The owner waits only for pieces that were claimed, so a helper
that is late, or that has no core, delays nothing. Helpers yield their core while they wait, and go back to
the pool after a millisecond or two without work.
"""

import ctypes
import os
import threading
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pnpe_core.arrays import Indices
from pnpe_core.jit import compiled, inlined, subroutine
from pnpe_core.threads import pool

# Places on a board. Those that different threads write are a cache line apart. Each thread has one from
# _PRESENT on, which is 1 while it serves.
_LOOP, _ARGUMENTS, _PIECES, _YIELD, _UNCLAIMED, _DONE, _PRESENT = 0, 1, 2, 3, 8, 16, 24
_IDLE_SPINS = 30_000  # long enough to bridge the Python between two products
_SPINS_A_YIELD = 128  # a few microseconds, as between two SMO steps
_WORD = ir.IntType(64)
_YIELDING = ctypes.windll.kernel32.SwitchToThread if os.name == "nt" else ctypes.CDLL(None).sched_yield  # type: ignore[attr-defined]

_own = threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(_own).clear())  # a forked child inherits no helpers


def team(threads: int) -> Indices:
    """The calling thread's board for so many threads, itself among them. Call it before each use."""
    if (board := vars(_own).get(name := str(threads))) is None:
        board = vars(_own)[name] = np.zeros(_PRESENT + threads, np.int64)
        board[_YIELD], board[_PRESENT] = ctypes.cast(_YIELDING, ctypes.c_void_p).value, 1
    for rank in range(1, threads):
        if not board[_PRESENT + rank]:
            board[_PRESENT + rank] = 1
            pool().submit(_serve, board, rank)
    return board


@inlined
def team_size(board: Indices) -> int:
    return len(board) - _PRESENT


@intrinsic
def share(typing: Any, board: Any, pieces: Any, loop: Any, arguments: Any) -> Any:
    """Call `loop(piece, rank, *arguments)` for each piece, in order of claiming, and wait for them all.

    `rank` numbers the thread, for scratch memory. The loop is a `subroutine`, and must not raise.
    """
    inner = loop.get_call_type(typing, (types.int64, types.int64, *arguments), {})
    outer = typing.resolve_function_type(types.Dispatcher(_lead), (board, *[types.int64] * 3), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        packed = cgutils.alloca_once_value(builder, values[3])
        name = builder.module.get_unique_name("piece")
        entry = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [_WORD] * 3), name)
        entry.linkage, body = "internal", ir.IRBuilder(entry.append_basic_block())
        given = cgutils.unpack_tuple(body, body.load(body.inttoptr(entry.args[0], packed.type)))
        given = [context.cast(body, *each) for each in zip(given, arguments, inner.args[2:], strict=True)]
        _call_compiled(context, body, loop.dispatcher, inner, [*entry.args[1:], *given])
        body.ret_void()
        addresses = builder.ptrtoint(entry, _WORD), builder.ptrtoint(packed, _WORD)
        _call_compiled(context, builder, _lead, outer, [values[0], values[1], *addresses])

    return types.void(board, types.int64, loop, arguments), generate


def _call_compiled(context: Any, builder: Any, dispatcher: Any, signature: Any, values: list[Any]) -> None:
    result = dispatcher.get_compile_result(signature)
    context.add_linking_libs([result.library])
    function = context.declare_function(builder.module, result.fndesc)
    context.call_conv.call_function(builder, function, signature.return_type, signature.args, values)


def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def _read(_: Any, board: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_place(context, builder, signature, values), "acquire", 8)

    return types.int64(board, types.int64), generate


def _atomic(operation: str, board: Any) -> Any:
    """It gives the value from before."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw(
            operation, _place(context, builder, signature, values), values[2], "seq_cst"
        )

    return types.int64(board, types.int64, types.int64), generate


@intrinsic
def _add(_: Any, board: Any, place: Any, value: Any) -> Any:
    return _atomic("add", board)


@intrinsic
def _swap(_: Any, board: Any, place: Any, value: Any) -> Any:
    return _atomic("xchg", board)


@intrinsic
def _call(_: Any, address: Any, arguments: Any) -> Any:
    """A function of whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_WORD] * len(arguments))
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), cgutils.unpack_tuple(builder, values[1]))

    return types.void(address, arguments), generate


@inlined
def _take_piece(board: Indices, rank: int) -> bool:
    """The post cannot change between a claim and its end, so it is read after the claim."""
    left = _add(board, _UNCLAIMED, -1) if _read(board, _UNCLAIMED) > 0 else 0
    if left <= 0:
        return False
    _call(_read(board, _LOOP), (_read(board, _ARGUMENTS), _read(board, _PIECES) - left, np.int64(rank)))
    _add(board, _DONE, 1)
    return True


@intrinsic
def _pause(_: Any) -> Any:
    """Leaves the core to its other hardware thread for some nanoseconds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if builder.module.triple.startswith("x86"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])

    return types.void(), generate


@inlined
def _wait(board: Indices, spins: int) -> None:
    _pause()
    if spins % _SPINS_A_YIELD == _SPINS_A_YIELD - 1:
        _call(board[_YIELD], ())


@subroutine
def _lead(board: Indices, pieces: int, loop: int, arguments: int) -> None:
    board[_LOOP], board[_ARGUMENTS], board[_PIECES], board[_DONE], spins = loop, arguments, pieces, 0, 0
    _swap(board, _UNCLAIMED, pieces)
    while _read(board, _DONE) < pieces:
        if not _take_piece(board, np.int64(0)):  # type: ignore[arg-type]
            spins += 1
            _wait(board, spins)


@compiled
def _serve(board: Indices, rank: int) -> None:
    spins = 0
    while spins < _IDLE_SPINS:
        spins = 0 if _take_piece(board, rank) else spins + 1
        _wait(board, spins)
    _swap(board, _PRESENT + rank, 0)
