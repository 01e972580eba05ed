"""Which version of a name is live.

Each request to change that takes the name's next turn when it is made. A job acts on its turn only when it
ends, and by then a later turn may have settled the matter.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.db.engine import insert
from app.models.tables import ModelRow, NameRow
from app.specification import StoredReport
from pnpe.errors import Conflict, listed, quoted
from pnpe.features.labels import Label

# The task and the classes by target, with "" for the only one. No classes are known before training.
Kinds: TypeAlias = Mapping[str, tuple[str, list[Label] | None]]

_TO_FORCE = (
    "To switch anyway, train without `promote`, then PUT /models/{name}/live with `force` set to true."
)


def lock(session: Session, name: str) -> NameRow:
    """Creates the name if it is new. An UPDATE takes the lock on every database; SQLite has no FOR UPDATE."""
    session.execute(insert(session, NameRow).values(name=name, last_version=0).on_conflict_do_nothing())
    session.execute(update(NameRow).where(NameRow.name == name).values(last_version=NameRow.last_version))
    return session.get_one(NameRow, name, populate_existing=True)


def take_turn(versions: NameRow) -> int:
    versions.last_turn += 1
    return versions.last_turn


def settle(session: Session, versions: NameRow, report: StoredReport, turn: int) -> list[str]:
    """Makes the newest version live, if it is the first or has asked and may. Returns its warnings."""
    if versions.live_version is not None:
        if not report.request.promote:
            return []
        if turn < versions.live_turn:
            return [
                f"Not promoted. Version {versions.live_version} was made live by a later request than this "
                "model's. To switch, PUT /models/{name}/live."
            ]
        try:
            check_replaces(session, versions, report.features, kinds(report.model_dump()))
        except Conflict as conflict:
            return [f"Not promoted. {conflict}"]
        if report.request.promote == "if_better":
            comparison, live = report.comparison, versions.live_version
            if comparison is None or comparison.live_version != live:
                return [f"Not promoted. Version {live} went live before this could be compared with it."]
            if not comparison.better:
                return [f"Not promoted over version {live}. {comparison.reason}"]
    versions.live_version, versions.live_turn = versions.last_version, max(turn, versions.live_turn)
    return []


def kinds(report: Mapping[str, Any]) -> Kinds:
    return {
        name: (each["task"], each["classes"])
        for name, each in (report.get("targets") or {"": report}).items()
    }


def check_replaces(session: Session, versions: NameRow, features: list[str], predicted: Kinds) -> None:
    """Refuses a model that the live one's callers would misread, or be misread by."""
    is_live = ModelRow.name == versions.name, ModelRow.version == versions.live_version
    if (live := session.scalar(select(ModelRow.report).where(*is_live))) is None:
        return
    whose = f"the live version of {quoted(versions.name)}"
    if features != live["features"]:  # callers send values by position
        raise Conflict("features_differ", f"The features differ from those of {whose}. {_TO_FORCE}")
    if detail := _difference(predicted, kinds(live), whose):
        raise Conflict("predictions_differ", f"{detail} {_TO_FORCE}")


def _difference(new: Kinds, live: Kinds, whose: str) -> str | None:
    if new.keys() != live.keys():
        return f"The targets differ from those of {whose}."
    for name, (task, classes) in new.items():
        live_task, live_classes = live[name]
        of = f" of {quoted(name)}" if name else ""
        if task != live_task:
            return f"The task{of} is {task}, and that of {whose} is {live_task}."
        if classes is not None and _as_sent(classes) != _as_sent(live_classes or []):
            known = listed(live_classes or [])
            return f"The classes{of} are {listed(classes)}, and those of {whose} are {known}."
    return None


def _as_sent(classes: list[Label]) -> set[tuple[bool, Label]]:
    """To Python, true is 1."""
    return {(isinstance(label, bool), label) for label in classes}
