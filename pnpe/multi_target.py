"""How the messages and the columns of several targets are told apart. The only target is nameless."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from pnpe.errors import Error, listed, quoted


@contextmanager
def naming(target: str) -> Iterator[None]:
    """A refusal within says which target it is about."""
    try:
        yield
    except Error as error:
        raise type(error)(error.code, f"For {quoted(target)}: {error.detail}") from error


def merged_warnings(by_target: Mapping[str, Iterable[str]]) -> list[str]:
    """Each warning once, with the targets that it is about unless that is all of them."""
    about = defaultdict(list)
    for target, warnings in by_target.items():
        for text in dict.fromkeys(warnings):
            about[text].append(target)
    return [
        text if len(targets) == len(by_target) else f"For {listed(targets)}: {text}"
        for text, targets in about.items()
    ]


def output_name(output: str, target: str) -> str:
    """Of a scored file's column or of a tensor. After an underscore, a target could be taken for a class."""
    return f"{output}.{target}" if target else output
