"""What a dataset held does not outlive it."""

import csv
import gzip
import io
import json
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from app.db import blobs, migrations, sqlite
from app.db.migrate import migrate
from app.ids import new_id
from app.models import held_out
from app.models.tables import HeldOutCellsRow, ModelRow
from tests.app.samples import csv_rows
from tests.app.server import ok

pytestmark = pytest.mark.database

REQUEST = {"target": "y", "ignore": ["email"], "params": {"C": 1}}
OUTCOME = ["y", "prediction", "correct", "row"]


def people(domain, target="y"):
    rows = (
        f"p{row}@{domain},{row % 2 * 10 + row / 100 + len(domain) / 1e4},{row % 2}\n" for row in range(40)
    )
    return f"email,x,{target}\n{''.join(rows)}"


def validation(server, model):
    return csv_rows(server.get(f"/models/{model['id']}/validation"))


def delete(server, dataset):
    assert server.delete(f"/datasets/{dataset['id']}").status_code == 204


def unpacked(cell):
    with suppress(TypeError, OSError, EOFError, zlib.error):
        return gzip.decompress(cell)
    return cell


def everything_stored(database):
    """Each table's rows, with gzipped blobs unpacked."""
    tables = sa.MetaData()
    tables.reflect(database.engine)
    with database.engine.connect() as connection:
        cells = [
            cell
            for table in tables.sorted_tables
            for row in connection.execute(table.select())
            for cell in row
        ]
    return repr(list(map(unpacked, cells)))


@pytest.mark.parametrize(("task", "verdict"), [("classification", ["correct"]), ("regression", ["residual"])])
def test_held_out_rows_keep_only_their_place_label_and_prediction(server, task, verdict):
    dataset = server.dataset(people(f"{task}.example"))
    job = ok(server.submit(dataset, task=task, **REQUEST), 202)
    model = server.model_of(job)
    before = validation(server, model)
    assert all(row["email"].endswith(f"@{task}.example") for row in before)
    delete(server, dataset)
    kept = ["y", "prediction", *verdict, "row"]
    assert validation(server, model) == [{name: row[name] for name in kept} for row in before]
    assert f"@{task}.example" not in json.dumps([model, server.ended(job), list(server.events(job))])
    with server.database() as database:
        assert f"@{task}.example" not in everything_stored(database)


def test_the_rows_of_a_test_set_go_with_it_and_not_with_the_training_set(server):
    training, test = server.dataset(people("training.example")), server.dataset(people("test.example", "Y"))
    model = server.train(training, test_dataset_id=test["id"], **REQUEST)
    delete(server, training)
    assert validation(server, model)[0]["email"] == "p0@test.example"
    delete(server, test)
    assert validation(server, model)[0] == {"Y": "0", "prediction": "0", "correct": "true", "row": "1"}


def test_joined_rows_lose_their_cells_with_any_of_their_datasets(server):
    first, second = server.dataset(people("first.example")), server.dataset(people("second.example"))
    joined = server.train({"id": [first["id"], second["id"]]}, **REQUEST)
    novelty = server.train(first, task="novelty", ignore=["email", "y"])
    delete(server, second)
    assert list(validation(server, joined)[0]) == OUTCOME
    assert "email" in validation(server, novelty)[0]
    delete(server, first)
    assert list(validation(server, novelty)[0]) == ["prediction", "row"]


def test_both_files_go_with_the_model(server):
    model = server.train(server.dataset(people("model.example")), name="forgotten", **REQUEST)
    with server.database() as database, database.transaction() as session:
        cells = sa.select(HeldOutCellsRow.blob_id).where(HeldOutCellsRow.model_id == model["id"])
        ids = [ModelRow.get(session, model["id"]).validation_blob_id, *session.scalars(cells)]
    assert server.delete("/models/forgotten").status_code == 204
    with server.database() as database, database.transaction() as session:
        assert [blobs.read(session, blob_id) for blob_id in ids] == [b"", b""]


def test_the_migration_clears_what_an_earlier_release_stored(empty_database):
    database, long_cell = empty_database, "é\r\n" * 100_000
    if database.file:
        sqlite.prepare(database.file, None)
    with database.engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0004")
    tables = sa.MetaData()
    tables.reflect(database.engine)

    def add(table, data, **values):
        with blobs.staged(database, data) as blob_id, database.transaction() as session:
            blobs.keep(session, blob_id)
            values |= dict.fromkeys(
                {"blob_id", "validation_blob_id"} & set(tables.tables[table].c.keys()), blob_id
            )
            session.execute(tables.tables[table].insert().values(created_at=sa.func.now(), **values))

    def add_model(version, email, label, **request):
        rows = [["email", label, "prediction", "score", "correct", "row", "warnings"]]
        csv.writer(text := io.StringIO()).writerows([*rows, [email, "a", "b", 0.5, "false", 7, long_cell]])
        unused = {"used": False, "typical": email, "levels": [email]}
        report = {"request": request, "feature_summaries": [unused, {"used": True, "typical": 3}]}
        packed = gzip.compress(text.getvalue().encode(), compresslevel=1)
        add("models", packed, id=(model_id := new_id("mdl")), name="m", version=version, report=report)
        with database.transaction() as session:  # the model's own file is another blob
            models = tables.tables["models"]
            session.execute(models.update().where(models.c.id == model_id).values(blob_id=some_blob))
        return model_id

    add("datasets", b"x", id="kept", name="", size_bytes=1, sha256="", read_as={}, profile={}, warnings=[])
    with database.transaction() as session:
        some_blob = session.scalar(sa.select(blobs.BlobRow.id))
        session.execute(tables.tables["model_names"].insert().values(name="m", last_version=4))
    whole = add_model(1, "a@kept.example", "y", target="y", dataset_id="gone", test_dataset_id="kept")
    cleared = {
        add_model(2, "b@gone.example", "input_row", target="row", dataset_id="gone"): "input_row",
        add_model(3, "c@gone.example", "'=y", target="=y", dataset_id=["kept", "gone"]): "'=y",
        add_model(4, "d@gone.example", "Y 1", target="y_1", dataset_id="kept", test_dataset_id="gone"): "Y 1",
    }
    migrate(database)

    def rows_of(model_id):
        with database.transaction() as session:
            return b"".join(held_out.read(session, ModelRow.get(session, model_id))).decode()

    assert "@gone.example" not in everything_stored(database)
    assert "a@kept.example" in rows_of(whole)
    with database.transaction() as session:
        assert ModelRow.get(session, whole).report["feature_summaries"][1] == {"used": True, "typical": 3}
        held_out.remove_cells_from(session, "kept")
    assert "@kept.example" not in everything_stored(database)
    for model_id, label in (cleared | {whole: "y"}).items():
        assert rows_of(model_id) == f"{label},prediction,correct,row\r\na,b,false,7\r\n"
