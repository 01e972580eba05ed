"""`params.nu` for classes and for numbers."""

import pytest

import pnpe
from tests.pnpe.samples import houses, patients


@pytest.mark.parametrize(
    ("table", "target", "replaced"), [(patients(), "state", "C"), (houses(), "price", "epsilon")]
)
def test_nu_sets_the_share_of_support_vectors(table, target, replaced):
    model = pnpe.train(table, target, params={"nu": 0.5})
    report = model.describe()
    assert (report.params.nu, report.params[replaced], model.certificate.proved) == (0.5, None, True)
    assert 0.5 <= report.support_vectors / report.training_rows < 0.6
    assert pnpe.Model.from_bytes(model.export()).predict(table).equals(model.predict(table))

    child = pnpe.train(table, from_model=model, params={replaced: 0.5})
    assert (child.describe().params.nu, child.describe().params[replaced]) == (None, 0.5)
    assert pnpe.train(table, from_model=child, params={"nu": 0.5}).describe().params[replaced] is None
