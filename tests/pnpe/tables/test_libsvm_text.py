import numpy as np
import pytest
from sklearn.svm import SVC

from tests.pnpe.tables.files import refusal, trained

CLEAN = "".join(f"{'spam' if i % 2 else 'ham'} 0:{i % 2} 3:{i / 50}\n" for i in range(40))
MESSY = "\ufeff# exported\r\n" + "".join(
    f"{'spam' if i % 2 else 'ham'} qid:7 3:{i / 50}\t0:{i % 2} # row {i}\r\n\r\n" for i in range(40)
)


def test_text_labels_index_zero_unsorted_indices_qid_comments_and_a_bom():
    clean, messy = map(trained, (CLEAN, MESSY))
    assert (messy.classes, messy.features) == (["ham", "spam"], ["0", "1", "2", "3"])
    rows = [{"0": 1}, [0, 0, 0, 0.5]]
    assert messy.predict(rows).tolist() == ["spam", "ham"]
    assert messy.decision_function(rows).tolist() == clean.decision_function([{"0": 1}, {"3": 0.5}]).tolist()


def test_an_index_that_training_never_saw_counts_as_in_libsvm():
    params = {"gamma": 0.5, "tol": 1e-8}
    model = trained(CLEAN, scale="none", validation=0, params=params)
    padded = np.array([[i % 2, i / 50, 0, 0] for i in range(40)])
    peer = SVC(**params).fit(padded, np.arange(40) % 2)
    scores = model.decision_function([{"0": 1, "7": 0.6, "9": -0.5}, {"0": 0.3}]).tolist()
    assert scores == pytest.approx(peer.decision_function([[1, 0, 0.6, -0.5], [0.3, 0, 0, 0]]), abs=1e-3)


@pytest.mark.parametrize(
    ("line", "word"),
    [("1 2000000000:1", "limit"), ("1 1:nan", "finite"), ("1 1:1 1:2", "twice"), ("1 1:x", "'1:x'")],
)
def test_a_bad_line_is_named(line, word):
    detail = refusal(f"-1 1:1\n{line}\n", "unreadable_file")
    assert "Line 2" in detail
    assert word in detail
