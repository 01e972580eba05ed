"""The rows of several tables as one."""

import numpy as np
import pandas as pd
import pytest

from pnpe.tables.joining.profiles import Part, join_profiles
from pnpe.tables.joining.tables import join_tables
from tests.app.samples import as_xlsx, customers
from tests.pnpe.helpers import held_out_rows, refusal, scores, table, train


def joined(*contents, **fields):
    return train([table(each) if isinstance(each, str | bytes) else each for each in contents], **fields)


def join(*parts):
    parts = [part.for_training() for part in parts]
    profile = join_profiles([Part(str(number), part.profile) for number, part in enumerate(parts)])
    return join_tables([part.table for part in parts], [part.profile for part in parts], profile), profile


def test_each_table_keeps_its_own_order_notation_and_format():
    frame, fields = customers(), {"target": "churned", "params": {"C": 1, "tol": 1e-8}}
    european = frame[20:40][frame.columns[::-1]].rename(columns=str.upper)
    model = joined(
        frame[:20].to_csv(index=False, date_format="%m/%d/%Y"),
        european.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y"),
        as_xlsx(frame[40:60]),
        frame[60:],
        **fields,
    )
    whole = train(frame, **fields)
    assert (model.features, model.report.columns) == (whole.features, whole.report.columns)
    assert scores(model, frame) == pytest.approx(scores(whole, frame), abs=1e-3)
    for row in held_out_rows(model):
        assert float(row["balance"]) == frame.balance[int(row["row"]) - 1]


def test_classes_and_variety_may_come_from_different_tables():
    model = joined(*(f"site,x,y\n{s},1,{y}\n{s},2,{y}\n" for s, y in ("pa", "qb")), target="y")
    assert (model.classes, list(model.report.columns)) == (["a", "b"], ["site", "x"])


def test_labels_keep_their_spelling():
    model = joined("x,y\n1,1.0\n2,2.0\n", "x,y\n3,1.0\n4,2.0\n5,NA\n", target="y")
    assert (list(map(repr, model.classes)), model.report.training_rows) == (["1.0", "2.0"], 4)


def test_a_mark_for_no_value_holds_only_in_its_own_table():
    model = joined(table("x,y\n1,a\n-1,a\n3,b\n", missing=["-1"]), "x,y\n-1,a\n9,b\n", target="y")
    assert scores(model, [[-1]]) != scores(model, [[None]])


def test_values_are_joined_without_being_spelled():
    frame = pd.DataFrame({"x": [0.1 + 0.2, 1e-300], "v": [[1.0, 2.0], None], "id": [2**62 + 1, 2**62 + 2]})
    text = f'x,v,id\n"1,5","[3, 4]",{2**62 + 3}\n'
    columns = join(table(frame.to_parquet(), types={"id": "numeric"}), table(text))[0].columns
    assert (columns["x"].text, columns["x"].typed.to_pylist()) == (None, [0.1 + 0.2, 1e-300, 1.5])
    assert (columns["v"].text, columns["v"].typed.to_pylist()) == (None, [[1, 2], None, [3, 4]])
    assert columns["id"].cells.to_pylist() == [str(2**62 + step) for step in (1, 2, 3)]


def test_times_without_a_zone_take_that_of_the_other_table():
    zoned, bare = table("t,x\n2024-01-01 12:00-08:00,1\n"), table("t,x\n2024-01-01 12:00,2\n")
    result, profile = join(zoned, bare)
    assert result.columns["t"].cells.to_pylist() == ["2024-01-01 20:00:00Z"] * 2
    assert profile.columns[0].zone == "-08:00"
    assert join(zoned, table("t,x\n2024-01-01 12:00Z,2\n"))[1].columns[0].zone == "mixed"


def test_libsvm_files_may_differ_in_their_indices():
    model = joined("1 1:1 2:1\n-1 1:-1\n", "+1 0:1 4:1\n-1 3:1\n")
    assert (model.features, model.classes, model.report.training_rows) == (list("01234"), [-1, 1], 4)


def test_sparse_arff_joins_a_table():
    header = "@relation r\n@attribute p numeric\n@attribute q numeric\n@attribute y {a,b}\n@data\n"
    model = joined(
        header + "{0 1, 2 a}\n{1 1, 2 b}\n{0 0.9, 2 a}\n", "q,p,y\n0.8,0,b\n0,0.8,a\n", validation=0
    )
    assert model.report.training_rows == 5
    assert np.sign(scores(model, [[1, 0], [0, 1]])).tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("other", "code", "word"),
    [
        ("x,z,y\n1,1,a\n2,2,b\n", "missing_column", "'z'"),
        ("x,y\nlow,a\nhigh,b\n", "datasets_differ", "`types`"),
        ("x,y\n1 lb,a\n2 lb,b\n", "datasets_differ", "units"),
        ("1 1:1\n2 1:2\n", "datasets_differ", "LIBSVM"),
    ],
)
def test_tables_that_do_not_fit_together_are_refused(other, code, word):
    with refusal(code, word):
        joined("x,y\n1 kg,a\n2 kg,b\n3 kg,b\n", other, target="y")


def test_vectors_of_two_lengths_are_refused():
    with refusal("datasets_differ", "lengths 2, 3"):
        joined("v,y\n[1 2],a\n[2 1],b\n", "v,y\n[1 2 3],a\n", target="y")


def test_an_ignored_column_need_not_be_in_every_table():
    frame = customers()[["balance", "city", "churned"]]
    model = joined(frame[:40].drop(columns="city"), frame[40:], target="churned", ignore=["city"])
    assert model.features == ["balance"]
