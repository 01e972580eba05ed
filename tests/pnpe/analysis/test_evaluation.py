"""A model's metrics on a table other than its own."""

from tests.app.samples import IRIS, two_clusters
from tests.pnpe.helpers import refusal, table, train


def test_an_evaluation_warns_of_training_rows():
    model = train(two_clusters("a", "b"), target="y")
    fresh = model.evaluate(table("y,x\na,0.5\nb,9\nb,1\na,2\n"))
    assert (fresh.accuracy, fresh.confusion_matrix, fresh.warnings) == (0.75, [[2, 0], [1, 1]], [])
    assert "1 of 2" in model.evaluate(table('[{"x": 0.02, "y": "a"}, {"x": 9, "y": "b"}]')).warnings[0]


def test_labels_spelled_otherwise_are_matched_or_refused(flower_model):
    dotted = flower_model.evaluate(table(IRIS.replace("a\n", "a.\n")))
    assert dotted.accuracy > 0.9
    assert "'setosa.' was taken as 'setosa'" in dotted.warnings[0]
    header = IRIS.splitlines()[0]
    with refusal("unknown_class", "rose"):
        flower_model.evaluate(table(f"{header}\n5,3,1,0,rose\n"))
    partly = flower_model.evaluate(table(f"{header}\n5,3,1,0,rose\n5,3,1,0,setosa\n5,3,1,0,\n"))
    assert (partly.rows, partly.accuracy, len(partly.warnings)) == (2, 0.5, 2)
    with refusal("missing_column", "species"):
        flower_model.evaluate(table(two_clusters("a", "b")))
