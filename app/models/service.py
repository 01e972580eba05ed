"""Finds, registers, promotes and deletes models."""

import re
import time
from collections.abc import Iterator

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

import pnpe
from app.abridging import abridge, for_list
from app.db import blobs
from app.db.base import now
from app.db.engine import Database
from app.db.pages import Page, read_page
from app.ids import is_id, is_model_name
from app.models import held_out, promotion
from app.models.schemas import LiveRequest, Model, ModelPageRequest
from app.models.tables import ModelRow, NameRow
from app.specification import LiveComparison, StoredReport
from pnpe.errors import Conflict, quoted
from pnpe.model_file.multi_target import read_any

# How long a predictor may remember what a reference means. A change waits as long before it answers,
# so that whoever made it finds every API process following.
NAME_SECONDS = 0.2


def find(session: Session, reference: str) -> ModelRow:
    """The model that an id, `name` or `name@3` refers to."""
    if is_id(reference):
        return ModelRow.get(session, reference)
    name, pinned, version = reference.partition("@")
    row = None
    if is_model_name(name) and (not pinned or re.fullmatch(r"[0-9]{1,9}", version)):
        row = _version(session, name, int(version) if pinned else None)
    if row is None:
        raise ModelRow.not_found(reference)
    return row


def find_id(database: Database, reference: str) -> str:
    with database.transaction() as session:
        return find(session, reference).id


def get(database: Database, reference: str) -> Model:
    with database.transaction() as session:
        return _describe(find(session, reference))


def list_page(database: Database, request: ModelPageRequest) -> Page[Model]:
    named = [] if request.name is None else [ModelRow.name == request.name]
    return read_page(database, ModelRow, request, _listed, *named)


def versions_of(database: Database, name: str) -> list[int]:
    with database.transaction() as session:
        return sorted(session.scalars(select(ModelRow.version).where(ModelRow.name == name)))


def load(database: Database, model_id: str) -> pnpe.Model:
    data, described = load_file(database, model_id)
    return opened(data, StoredReport(**dict(described)))


def opened(data: bytes, report: StoredReport) -> pnpe.Model:
    """The row's report counts: it has the service's own warnings, and older files have none."""
    return pnpe.Model(read_any(data), report)


def load_file(database: Database, model_id: str) -> tuple[bytes, Model]:
    with database.transaction() as session:
        row = ModelRow.get(session, model_id)
        described = _describe(row)
        data = blobs.read(session, row.blob_id)
    if not data:
        raise ModelRow.not_found(model_id)
    return data, described


def validation_rows(database: Database, reference: str) -> Iterator[bytes]:
    with database.transaction() as session:
        return held_out.read(session, find(session, reference))


def register(
    session: Session,
    model_id: str,
    report: StoredReport,
    blob_id: str,
    validation_blob_id: str | None = None,
    promotion_turn: int = 0,
    comparison: LiveComparison | None = None,
) -> None:
    """Adds the next version of the requested name, in the caller's transaction."""
    versions = promotion.lock(session, str(report.request.name))
    versions.last_version += 1
    report = report.model_copy(update={"comparison": comparison})  # a copy of a model has none of its own
    warnings = report.warnings + promotion.settle(session, versions, report, promotion_turn)
    row = ModelRow(
        id=model_id,
        created_at=now(),
        name=versions.name,
        version=versions.last_version,
        blob_id=blob_id,
        validation_blob_id=validation_blob_id,
        report=report.model_dump() | {"warnings": warnings},
    )
    row.abridged = abridge(_describe(row, versions))
    blobs.keep(session, blob_id, validation_blob_id)
    session.add(row)


def make_live(database: Database, name: str, request: LiveRequest) -> Model:
    with database.transaction() as session:
        reference = f"{name}@{request.version}"
        versions = promotion.lock(session, find(session, reference).name)
        row = find(session, reference)  # again, now that nobody can delete it
        if not request.force:
            promotion.check_replaces(session, versions, row.report["features"], promotion.kinds(row.report))
        versions.live_version, versions.live_turn = row.version, promotion.take_turn(versions)
        model = _describe(row)
    time.sleep(NAME_SECONDS)
    return model


def remove(database: Database, reference: str) -> None:
    with database.transaction() as session:
        row = find(session, reference)
        versions = promotion.lock(session, row.name)
        session.execute(delete(ModelRow).where(ModelRow.id == row.id))
        if versions.live_version == row.version:
            if session.scalar(select(ModelRow.id).where(ModelRow.name == row.name).limit(1)):
                raise Conflict(
                    "model_is_live",
                    f"This is the live version of {quoted(row.name)}. "
                    "Make another live, or delete the others first.",
                )
            versions.live_version = None
        blobs.remove(session, row.blob_id)
        held_out.remove(session, row)
    blobs.give_space_back(database)
    time.sleep(NAME_SECONDS)


def _version(session: Session, name: str, version: int | None) -> ModelRow | None:
    """That version of the name, or else the live one."""
    wanted = NameRow.live_version if version is None else version
    return session.scalar(
        select(ModelRow).join(NameRow).where(ModelRow.name == name, ModelRow.version == wanted)
    )


def _describe(row: ModelRow, versions: NameRow | None = None) -> Model:
    return Model(
        id=row.id,
        name=row.name,
        version=row.version,
        live=(versions or row.versions).live_version == row.version,
        created_at=row.created_at,
        feature_count=len(row.report["features"]),
        **row.report,
    )


def _listed(row: ModelRow) -> Model:
    if row.abridged is None:
        return for_list(_describe(row))
    return Model.model_validate(row.abridged | {"live": row.versions.live_version == row.version})
