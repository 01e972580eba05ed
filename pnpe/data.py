"""Takes in the tables that a Python user has: data frames, Arrow tables and paths."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pydantic import BaseModel, ValidationError

from pnpe.answers import warn
from pnpe.errors import Invalid, explain_field
from pnpe.records import as_json
from pnpe.tables.frames import is_frame, read_frame, to_parquet
from pnpe.tables.options import Expected, Limits, ReadOptions
from pnpe.tables.profile import Profile, parse_table
from pnpe.tables.reading import GRIDS, read_file, read_table
from pnpe.tables.table import Table

Fields = TypeVar("Fields", bound=BaseModel)
Data: TypeAlias = Any  # a pandas, Polars or Arrow table, a path, or what `read` gave


@dataclass(frozen=True)
class ParsedTable:
    """What `pnpe.read` gives. It can stand wherever a table is wanted, and is not parsed again."""

    table: Table
    name: str | None = None  # of its file
    known_profile: Profile | None = field(default=None, repr=False)
    # A CSV file or a sheet is read anew for a model that scores it, since no row may then be guessed away.
    read_again: Callable[[Expected], Table] | None = field(default=None, repr=False)

    @cached_property
    def _typed(self) -> "ParsedTable":
        table, profile = parse_table(self.table)
        return ParsedTable(table, self.name, profile)

    def for_training(self) -> "ParsedTable":
        """With its text turned to values. For scoring, a model's own notation has a say in that."""
        return self if self.known_profile else self._typed

    @cached_property
    def profile(self) -> Profile:
        """What each column holds."""
        return self.known_profile or self._typed.profile

    def __repr__(self) -> str:
        return f"<pnpe table of {self.table.rows:,} rows and {len(self.table.names):,} named columns>"


def read(data: Data, **options: Any) -> ParsedTable:
    """Reads a file or a data frame, with the reading options that the defaults get wrong.

    The options are the overrides of an upload, such as `encoding`, `sheet`, `missing` and `types`.

    >>> import pandas as pd, pnpe
    >>> frame = pd.DataFrame({"store": [17, 4, 17], "sales": [3.5, -999, 4.0]})
    >>> table = pnpe.read(frame, types={"store": "categorical"}, missing=["-999"])
    >>> [(column.type, column.missing) for column in table.profile.columns]
    [('categorical', 0), ('numeric', 1)]
    """
    return parse(data, validated(ReadOptions, options), keep_file=True)


def parse(
    data: Data, options: ReadOptions | None = None, expected: Expected | None = None, keep_file: bool = False
) -> ParsedTable:
    """`expected` are the columns of the model that is to score the rows."""
    if isinstance(data, ParsedTable) and options is None:
        if expected is None or data.read_again is None:
            return data
        return ParsedTable(data.read_again(expected), data.name, data.known_profile)
    options, again = options or ReadOptions(), None
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        table, name = read_file(path, options, Limits(), expected), path.name
        if keep_file and table.read_as.format in GRIDS:
            again = partial(read_table, path.read_bytes(), options, Limits())
    else:
        table, name = read_frame(_checked(data), options, Limits(), expected), None
    warn(table.warnings, stacklevel=4)
    return ParsedTable(table, name, read_again=again)


def as_parquet(frame: Data) -> bytes:
    """A file that the service reads to the same table."""
    return to_parquet(_checked(frame))


def _checked(frame: Data) -> Data:
    if not is_frame(frame):
        raise Invalid(
            "invalid_request",
            f"Give a pandas, Polars or Arrow table, or a path, not a {type(frame).__name__}.",
        )
    return frame


def validated(model: type[Fields], fields: dict[str, Any]) -> Fields:
    try:
        return model.model_validate(as_json(fields))
    except ValidationError as error:
        detail = " ".join(explain_field(fault["loc"], fault) for fault in error.errors())
        raise Invalid("invalid_request", detail) from None
