"""The profile of the joined rows, worked out from each dataset's own, without reading any."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from pnpe.errors import Invalid, listed, quoted
from pnpe.tables.cells.words import fold, match_names
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile, Profile, ValueCount
from pnpe.tables.zones import MIXED_ZONES


class Part(NamedTuple):
    id: str
    profile: Profile


class _Piece(NamedTuple):
    """One dataset's share of a column."""

    id: str
    column: ColumnProfile
    filled: int


def own_names(joined: Collection[str], part: Profile) -> dict[str, str]:
    """What a part calls each of the joined columns that it has."""
    return match_names(joined, part.by_name())


def join_profiles(parts: list[Part], optional: Collection[str] = ()) -> Profile:
    """The first dataset gives the columns their names and order. Any dataset may lack `optional` ones."""
    first = parts[0].profile
    if len(parts) == 1:
        return first
    if len({bool(part.profile.indices) for part in parts}) > 1:
        raise _unfit("LIBSVM text has no column names, so it joins only other LIBSVM text.")
    pieces: dict[str, list[_Piece]] = {}
    for part in parts:
        joined_names = {own: name for name, own in own_names(pieces, part.profile).items()}
        for column in part.profile.columns:
            piece = _Piece(part.id, column, part.profile.rows - column.missing)
            pieces.setdefault(joined_names.get(column.name, column.name), []).append(piece)
    spared = set(match_names(optional, pieces).values())
    for part in parts:
        found = own_names(pieces, part.profile)
        if absent := [name for name in pieces if name not in found and name not in spared]:
            raise Invalid(
                "missing_column",
                f"{part.id} lacks {listed(absent)}. Joined tables need the same columns, "
                "apart from those in `ignore`.",
            )
    rows = sum(part.profile.rows for part in parts)
    start = min(part.profile.indices.start for part in parts)
    return Profile(
        rows=rows,
        columns=[_join_column(name, each, rows, name in spared) for name, each in pieces.items()],
        first_index=start,
        index_count=max(part.profile.indices.stop for part in parts) - start,
        default_target=first.default_target,
        default_weight=first.default_weight,
    )


def _join_column(name: str, pieces: list[_Piece], rows: int, is_unused: bool) -> ColumnProfile:
    """The dataset with the most values decides the type."""
    main = max(pieces, key=lambda piece: piece.filled)
    pieces = [piece for piece in pieces if piece.filled] or [main]
    if not is_unused:
        _check_alike(name, main, pieces)
    columns = [piece.column for piece in pieces]
    counts: Counter[str] = Counter()
    for column in columns:
        for each in column.top:
            counts[fold(each.value) if main.column.type == "numeric" else each.value] += each.count
    ends = sorted(
        {end for each in columns if each.type == main.column.type for end in (each.min, each.max)} - {None}  # type: ignore[type-var]
    )
    return main.column.model_copy(
        update={
            "name": name,
            "missing": rows - sum(piece.filled for piece in pieces),
            # A lower bound, which is exact while the commonest values are all of them.
            "distinct": max(len(counts), len(ends), *(column.distinct for column in columns)),
            "top": [ValueCount(value=text, count=n) for text, n in counts.most_common(MAX_LISTED_VALUES)],
            "min": ends[0] if ends else None,
            "max": ends[-1] if ends else None,
            "integers": main.column.integers and all(column.integers for column in columns),
            "zero_one": all(column.zero_one for column in columns),
            "zone": _joined_zone({column.zone for column in columns} - {None}),
            "missing_marks": [mark for mark in main.column.missing_marks if mark not in counts],
            "strays": sorted({stray for column in columns for stray in column.strays}),
            "warnings": [f"{piece.id}: {warning}" for piece in pieces for warning in piece.column.warnings],
        }
    )


def _joined_zone(zones: set[str | None]) -> str | None:
    return MIXED_ZONES if len(zones) > 1 else next(iter(zones), None)


def _check_alike(name: str, main: _Piece, pieces: list[_Piece]) -> None:
    """Any cell can be read as a word, but not as a number, a date or a vector."""
    if main.column.type in ("categorical", "text"):
        return
    for piece in pieces:
        if piece.column.type != main.column.type:
            raise _unfit(
                f"column {quoted(name)} is {main.column.type} in {main.id} but {piece.column.type} in "
                f"{piece.id}. Read one again with `types`, or add the column to `ignore`."
            )
    if len(widths := sorted({piece.column.width or 0 for piece in pieces})) > 1:
        raise _unfit(
            f"the vectors in column {quoted(name)} have the lengths {listed(widths)}. Give them one."
        )
    if len(units := sorted({piece.column.unit for piece in pieces if piece.column.unit})) > 1:
        raise _unfit(f"column {quoted(name)} is in the units {listed(units)}. Convert it to one.")


def _unfit(fact: str) -> Invalid:
    return Invalid("datasets_differ", f"The tables cannot be joined: {fact}")
