"""Finds, registers, promotes and deletes models."""

import gzip
import io
import re
import time
from collections.abc import Iterator

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

import pnpe
from app.db import blobs
from app.db.engine import Database, insert
from app.db.pages import Page, read_page
from app.ids import is_id, is_model_name
from app.models.schemas import LiveRequest, Model, ModelPageRequest
from app.models.tables import ModelRow, NameRow
from app.specification import StoredReport
from pnpe.errors import Conflict, NotFound, quoted
from pnpe.model_file import archive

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
    return read_page(database, ModelRow, request, _describe, *named)


def versions_of(database: Database, name: str) -> list[int]:
    with database.transaction() as session:
        return sorted(session.scalars(select(ModelRow.version).where(ModelRow.name == name)))


def load(database: Database, model_id: str) -> pnpe.Model:
    data, described = load_file(database, model_id)
    return opened(data, StoredReport(**dict(described)))


def opened(data: bytes, report: StoredReport) -> pnpe.Model:
    """The row's report counts: it has the service's own warnings, and older files have none."""
    return pnpe.Model(archive.read_predictor(data), report)


def load_file(database: Database, model_id: str) -> tuple[bytes, Model]:
    with database.transaction() as session:
        row = ModelRow.get(session, model_id)
        described = _describe(row)
        data = blobs.read(session, row.blob_id)
    if not data:
        raise ModelRow.not_found(model_id)
    return data, described


def validation_rows(database: Database, reference: str) -> Iterator[bytes]:
    """The held-out rows as CSV, in pieces."""
    with database.transaction() as session:
        blob_id = find(session, reference).validation_blob_id
        if blob_id is None:
            raise NotFound(
                "no_validation", "No rows were held out from this model. Train with `validation` above 0."
            )
        stream = gzip.GzipFile(fileobj=io.BytesIO(blobs.read(session, blob_id)))
    return iter(lambda: stream.read(blobs.CHUNK_BYTES), b"")


def register(
    session: Session, model_id: str, blob_id: str, validation_blob_id: str | None, report: StoredReport
) -> None:
    """Adds the next version of the requested name, in the caller's transaction."""
    name = str(report.request.name)
    session.execute(insert(session, NameRow).values(name=name, last_version=0).on_conflict_do_nothing())
    versions = _lock(session, name)
    versions.last_version += 1
    if versions.live_version is None or report.request.promote:
        try:
            check_features_kept(session, name, report.features)
            versions.live_version = versions.last_version
        except Conflict as conflict:
            report = report.model_copy(update={"warnings": [*report.warnings, f"Not promoted. {conflict}"]})
    blobs.keep(session, blob_id, validation_blob_id)
    session.add(
        ModelRow(
            id=model_id,
            name=name,
            version=versions.last_version,
            blob_id=blob_id,
            validation_blob_id=validation_blob_id,
            report=report.model_dump(),
        )
    )


def check_features_kept(session: Session, name: str, features: list[str]) -> None:
    """Callers send values by position, so a change of features would silently misread them."""
    live = _version(session, name, None)
    if live is not None and live.report["features"] != features:
        raise Conflict(
            "features_differ",
            f"The features differ from those of the live version of {quoted(name)}. To switch anyway, "
            "train without `promote`, then PUT /models/{name}/live with `force` set to true.",
        )


def make_live(database: Database, name: str, request: LiveRequest) -> Model:
    with database.transaction() as session:
        reference = f"{name}@{request.version}"
        versions = _lock(session, find(session, reference).name)
        row = find(session, reference)  # again, now that nobody can delete it
        if not request.force:
            check_features_kept(session, name, row.report["features"])
        versions.live_version = row.version
        model = _describe(row)
    time.sleep(NAME_SECONDS)
    return model


def remove(database: Database, reference: str) -> None:
    with database.transaction() as session:
        row = find(session, reference)
        versions = _lock(session, row.name)
        session.execute(delete(ModelRow).where(ModelRow.id == row.id))
        if versions.live_version == row.version:
            if session.scalar(select(ModelRow.id).where(ModelRow.name == row.name).limit(1)):
                raise Conflict(
                    "model_is_live",
                    f"This is the live version of {quoted(row.name)}. "
                    "Make another live, or delete the others first.",
                )
            versions.live_version = None
        blobs.remove(session, row.blob_id, row.validation_blob_id)
    blobs.give_space_back(database)
    time.sleep(NAME_SECONDS)


def _version(session: Session, name: str, version: int | None) -> ModelRow | None:
    """That version of the name, or else the live one."""
    wanted = NameRow.live_version if version is None else version
    return session.scalar(
        select(ModelRow).join(NameRow).where(ModelRow.name == name, ModelRow.version == wanted)
    )


def _lock(session: Session, name: str) -> NameRow:
    """An UPDATE takes the lock on every database; SQLite has no SELECT FOR UPDATE."""
    session.execute(update(NameRow).where(NameRow.name == name).values(last_version=NameRow.last_version))
    return session.get_one(NameRow, name, populate_existing=True)


def _describe(row: ModelRow) -> Model:
    live = row.versions.live_version == row.version
    return Model(
        id=row.id, name=row.name, version=row.version, live=live, created_at=row.created_at, **row.report
    )
