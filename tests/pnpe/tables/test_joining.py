import pytest

from tests.service.samples import as_xlsx, csv_rows, customers
from tests.service.server import refused
from tests.service.toolkit.samples import post, scores, upload


def joined(server, *datasets, **request):
    return server.train({"id": [dataset["id"] for dataset in datasets]}, **request)


def test_each_dataset_keeps_its_own_order_notation_and_format(server, churn_model):
    frame = customers()
    european = frame[20:50][frame.columns[::-1]].rename(columns=str.upper)
    parts = (
        server.dataset(frame[:20].to_csv(index=False, date_format="%m/%d/%Y")),
        server.dataset(european.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y")),
        server.dataset(as_xlsx(frame[50:]), "rest.xlsx"),
    )
    model = joined(server, *parts, target="churned", params={"tol": 1e-8})
    assert (model["features"], model["columns"]) == (churn_model["features"], churn_model["columns"])
    rows = frame.astype({"joined": str})[:10].to_dict("records")
    assert scores(server, model, rows) == pytest.approx(scores(server, churn_model, rows), abs=1e-3)
    assert [each["sha256"] for each in model["datasets"]] == [part["sha256"] for part in parts]
    for row in csv_rows(server.get(f"/models/{model['id']}/validation")):
        assert float(row["balance"]) == frame.balance[int(row["row"]) - 1]


def test_classes_and_variety_may_come_from_different_datasets(server):
    first, second = (server.dataset(f"site,x,y\n{s},1,{y}\n{s},2,{y}\n") for s, y in ("pa", "qb"))
    model = joined(server, first, second, target="y")
    assert (model["classes"], list(model["columns"])) == (["a", "b"], ["site", "x"])


def test_a_mark_for_no_value_holds_only_in_its_own_dataset(server):
    first = server.dataset("x,y\n1,a\n-1,a\n3,b\n", missing="-1")
    model = joined(server, first, server.dataset("x,y\n-1,a\n9,b\n"), target="y")
    assert scores(server, model, [[-1]]) != scores(server, model, [[None]])


def test_libsvm_files_may_differ_in_their_indices(server):
    first, second = server.dataset("1 1:1 2:1\n-1 1:-1\n"), server.dataset("+1 0:1 4:1\n-1 3:1\n")
    model = joined(server, first, second)
    assert (model["features"], model["classes"], model["training_rows"]) == (list("01234"), [-1, 1], 4)


def test_sparse_arff_joins_a_table(server):
    header = "@relation r\n@attribute p numeric\n@attribute q numeric\n@attribute y {a,b}\n@data\n"
    arff = server.dataset(header + "{0 1, 2 a}\n{1 1, 2 b}\n{0 0.9, 2 a}\n")
    model = joined(server, arff, server.dataset("q,p,y\n0.8,0,b\n0,0.8,a\n"), validation=0)
    assert model["training_rows"] == 5
    assert (scores(server, model, [[1, 0], [0, 1]]) > 0).tolist() == [False, True]


@pytest.mark.parametrize(
    ("other", "code", "word"),
    [
        ("x,z,y\n1,1,a\n2,2,b\n", "missing_column", "'z'"),
        ("x,y\nlow,a\nhigh,b\n", "datasets_differ", "`types`"),
        ("x,y\n1 lb,a\n2 lb,b\n", "datasets_differ", "units"),
        ("1 1:1\n2 1:2\n", "datasets_differ", "LIBSVM"),
    ],
)
def test_datasets_that_do_not_fit_together_are_refused(server, other, code, word):
    ids = [server.dataset(text)["id"] for text in ("x,y\n1 kg,a\n2 kg,b\n3 kg,b\n", other)]
    refused(post(server, dataset_id=ids, target="y"), 422, code, word)


def test_an_ignored_column_need_not_be_in_every_dataset(server):
    frame = customers()[["balance", "city", "churned"]]
    parts = upload(server, frame[:40].drop(columns="city")), upload(server, frame[40:])
    assert joined(server, *parts, target="churned", ignore=["city"])["features"] == ["balance"]


def test_a_dataset_is_joined_once(server, iris):
    refused(post(server, dataset_id=[iris["id"]] * 2, target="species"), 422, "invalid_request", "twice")
