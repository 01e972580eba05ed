"""A dataset made from the stored file of another."""

import pytest

import pnpe
from app.db.blobs import BlobRow
from tests.app.samples import IRIS
from tests.app.server import ok, refused

pytestmark = pytest.mark.database


def reread(server, source, **fields):
    return server.post("/datasets", data={"from_dataset": source["id"], **fields})


def stored_files(server):
    with server.database() as database, database.transaction() as session:
        return {row.id for row in session.query(BlobRow)}


def test_it_is_what_an_upload_with_those_overrides_gives(server):
    source = server.dataset(IRIS, "flowers.csv", header="false")
    overrides = {"types": '{"sepal_width": "categorical"}', "missing": "5.1"}
    response = reread(server, source, **overrides)
    again, uploaded = ok(response, 201), server.dataset(IRIS, "flowers.csv", **overrides)
    assert again | {"id": "", "created_at": ""} == uploaded | {"id": "", "created_at": ""}
    assert ok(server.get(response.headers["location"])) == again
    assert ok(server.get(f"/datasets/{source['id']}")) == source


def test_the_encoding_is_kept_unless_it_is_given(server):
    source = server.dataset("größe,y\n1,a\n2,b\n".encode("cp1252"), encoding="cp1252")
    assert ok(reread(server, source, name="other"), 201)["columns"][0]["name"] == "größe"
    refused(reread(server, source, encoding="utf-8"), 422, "unreadable_file")


@pytest.mark.parametrize("deleted_first", [0, 1])
def test_the_file_is_stored_once_and_goes_with_the_last_dataset(server, deleted_first):
    before = stored_files(server)
    both = [source := server.dataset(IRIS), ok(reread(server, source), 201)]
    assert server.delete(f"/datasets/{both.pop(deleted_first)['id']}").status_code == 204
    both.append(ok(reread(server, both[0]), 201))
    assert both[1]["rows"] == 150
    for dataset in both:
        assert server.delete(f"/datasets/{dataset['id']}").status_code == 204
    assert stored_files(server) <= before


def test_it_needs_one_source_that_exists(server, iris):
    refused(reread(server, {"id": "ds_" + "0" * 32}), 404, "dataset_not_found")
    refused(server.upload(IRIS, from_dataset=iris["id"]), 422, "invalid_request", "not both")
    refused(reread(server, iris, types='{"nope": "text"}'), 422, "unknown_column")


def test_the_client_reads_a_dataset_again(server, iris):
    with pnpe.Client(str(server.base_url)) as client:
        assert client.upload(iris["id"], header=False).rows == 151
        model = client.train(iris["id"], "species", read={"types": {"sepal_width": "categorical"}})
        assert model.columns["sepal_width"] == "categorical"


def test_a_stored_file_is_scored_as_if_it_were_sent_again(server, iris_model):
    lines = IRIS.replace(",", ";").replace(".", ",").replace("setosa", "sétosa").splitlines()
    content = "\r\n".join([*lines[:3], ";;;;", *lines[3:6]]).encode("cp1252")
    dataset = server.dataset(content, encoding="cp1252")
    answer = server.post(f"/datasets/{dataset['id']}/predictions", params={"model": iris_model["id"]})
    assert answer.content == server.predict_file(iris_model, content, encoding="cp1252").content
    with pnpe.Client(str(server.base_url)) as client:
        predictions = client.predict(iris_model["id"], dataset["id"])
    assert predictions.fillna("").tolist() == ["setosa", "setosa", "", "setosa", "setosa", "setosa"]
    missing = server.post("/datasets/none/predictions", params={"model": iris_model["id"]})
    refused(missing, 404, "dataset_not_found")
