"""Keeps lists small, however many columns or classes their items have."""

from typing import Any, TypeVar

from pydantic import BaseModel, Field
from pydantic_core import to_json

_MOST_BYTES = 100_000
_KEPT_ENTRIES, _KEPT_CHARACTERS = 20, 1000
_MOST_FIELDS = 100  # an object with more keys is a map, by column or by class
_LEFT_OUT = {"cut_curve"}  # its start alone would be no valid curve


class Listed(BaseModel):
    id: str  # first, since the README's shell commands cut it out by its place
    abridged: bool = Field(
        default=False, description="In a list, an item over 100 kB has only the first 20 of its own lists."
    )


Item = TypeVar("Item", bound=Listed)


def abridge(item: Listed) -> dict[str, Any] | None:
    """The fields that a list shows of it; None if it is small enough as it is."""
    if len(to_json(item)) <= _MOST_BYTES:
        return None
    return _cut(item.model_dump(mode="json")) | {"abridged": True}


def _cut(value: Any, field: str = "") -> Any:
    if isinstance(value, dict):
        names = list(value)[:_KEPT_ENTRIES] if len(value) > _MOST_FIELDS or field == "targets" else value
        return {name: _cut(value[name], name) for name in names if name not in _LEFT_OUT}
    if isinstance(value, list) and field != "target":  # which is short, and says how many there are
        return list(map(_cut, value[:_KEPT_ENTRIES]))
    return value[:_KEPT_CHARACTERS] if isinstance(value, str) else value


def for_list(item: Item) -> Item:
    fields = abridge(item)
    return item if fields is None else item.model_validate(fields)
