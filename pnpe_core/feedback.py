"""How a fit refuses its input, and how it warns."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


class InputError(ValueError):
    """A fit cannot take these rows or parameters. Any other exception from it is a bug.

    >>> from pnpe_core import SVC
    >>> SVC(C=-1).fit([[0.0], [1.0]], [0, 1])
    Traceback (most recent call last):
    pnpe_core.feedback.InputError: The parameter C is -1, but must be a number above 0.
    """


@contextmanager
def checking_input() -> Iterator[None]:
    """Around checks, some of which are scikit-learn's or NumPy's."""
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise InputError(*error.args) from error


def warn(message: str, category: type[Warning], stacklevel: int) -> None:
    if (collected := _collected.get()) is None:
        warnings.warn(message, category, stacklevel=stacklevel + 1)
    else:
        collected.append(message)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """This thread's fits add their warnings to the list. Unlike `catch_warnings`, it affects no other thread.

    >>> from pnpe_core import SVC
    >>> with collect_warnings() as messages:
    ...     _ = SVC().fit([[0.0, 1000.0], [1.0, 1001.0]], [0, 1])
    >>> messages[0][:20]
    "gamma='scale' is set"
    """
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)
