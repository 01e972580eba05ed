"""What is particular to a file that comes over HTTP. How files are read is in tests/pnpe/tables."""

import csv
import io

import pytest
from sqlalchemy import func, select, update

from app.datasets.tables import DatasetRow
from app.db.blobs import ChunkRow
from tests.app.samples import IRIS, csv_rows, two_clusters
from tests.app.server import ok, refused


@pytest.mark.database
def test_overrides_are_form_fields_and_the_answer_is_kept(server):
    content = "junk;1\n1;-999;7;NA\n2,5;5;8;é\n3;-999;7;unknown\n".encode("cp1252")
    fields = {
        "encoding": "cp1252",
        "skip_rows": 1,
        "header": "false",
        "names": "a, b,c,d",
        "missing": ["-999", "unknown"],
        "types": '{"c": "categorical"}',
    }
    dataset = server.dataset(content, **fields)
    assert ok(server.get(f"/datasets/{dataset['id']}")) == dataset
    assert {"delimiter": ";", "decimal": ",", "skip_rows": 1}.items() <= dataset["read_as"].items()
    assert [(each["name"], each["type"], each["missing"]) for each in dataset["columns"]] == [
        ("a", "numeric", 0),
        ("b", "numeric", 2),
        ("c", "categorical", 0),
        ("d", "categorical", 1),
    ]
    refused(server.upload(IRIS, types='{"colour": "text"}'), 422, "unknown_column", "colour")
    refused(server.upload(IRIS, types="{"), 422, "invalid_request", "types")
    refused(server.upload(IRIS, seperator=";"), 422, "invalid_request", "seperator")


def test_nothing_that_comes_with_an_upload_is_ignored(server):
    file = ("file", IRIS.encode())
    refused(server.post("/datasets?delimiter=;", files=[file]), 422, "invalid_request", "delimiter")
    for request in ({"files": [file, file]}, {"content": IRIS}, {"data": {"file": "iris.csv"}}):
        refused(server.post("/datasets", **request), 422, "invalid_request", "file=@")


@pytest.mark.database
def test_a_file_refused_at_its_last_line_leaves_nothing_stored(server):
    def chunks():
        with server.database() as database, database.transaction() as session:
            return session.scalar(select(func.count()).select_from(ChunkRow))

    before = chunks()
    refused(server.upload("a,b\n" + "1,2\n" * 200_000 + "1,2,3\n"), 422, "unreadable_file", "Line 200002")
    assert chunks() == before


def test_a_scored_file_comes_back_in_its_form_unless_standard_csv_is_asked_for(server):
    model = server.train(server.dataset(two_clusters("a", "b")), target="y")
    content = "ort;x\nKöln;0,5\n".encode("cp1252")
    answer = server.predict_file(model, content, encoding="cp1252")
    assert answer.headers["content-type"] == "text/csv; charset=cp1252"
    [same] = csv.DictReader(io.StringIO(answer.text), delimiter=";")
    [standard] = csv_rows(server.predict_file(model, content, encoding="cp1252", standard_csv="true"))
    assert same == standard | {"score": standard["score"].replace(".", ",")}
    assert (same["ort"], float(standard["score"]) < 0) == ("Köln", True)


def test_an_empty_row_is_null_in_a_json_answer(server, iris_model):
    content = "1,2,3,4\n,,,\n5.1,3.5,1.4,0.2\n"
    path = f"/models/{iris_model['id']}/predictions"
    answer = ok(server.post(path, params={"answer": "json"}, files={"file": content.encode()}))
    assert (answer["predictions"][1:], answer["scores"][1]) == ([None, "setosa"], None)


def test_an_evaluation_has_the_rows_that_the_upload_guessed_away(server):
    model = server.train(server.dataset(two_clusters("a", "b")), target="y")
    dataset = server.dataset("name,x,z,y\nA,lost,lost,c\nB,0.1,1,a\nC,10,2,b\nD,0.2,3,a\n")
    assert (dataset["rows"], ok(server.evaluate(model, dataset), 201)["rows"]) == (3, 4)


@pytest.mark.database
def test_a_dataset_is_parsed_once_and_leaves_nothing_behind(server):
    first, second = (server.dataset(two_clusters("a", "b", rows)) for rows in (20, 30))
    with server.database() as database:
        with database.transaction() as session:
            row = DatasetRow.get(session, first["id"])
            # Were the upload itself read again, this would fail the job.
            session.execute(update(ChunkRow).where(ChunkRow.blob_id == row.blob_id).values(data=b"\0"))
        model = server.train({"id": [first["id"], second["id"]]}, target="y", params={"C": 1})
        assert (model["training_rows"], [each["sha256"] for each in model["datasets"]]) == (
            50,
            [first["sha256"], second["sha256"]],
        )
        assert ok(server.evaluate(model, first), 201)["accuracy"] == 1
        refused(server.submit({"id": [first["id"]] * 2}, target="y"), 422, "invalid_request", "twice")
        assert server.delete(f"/datasets/{first['id']}").status_code == 204
        with database.transaction() as session:
            left = select(func.count()).where(ChunkRow.blob_id.in_([row.blob_id, row.parsed_blob_id]))
            assert session.scalar(left) == 0
