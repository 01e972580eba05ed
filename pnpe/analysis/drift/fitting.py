"""Makes a model's reference from its training rows and its held-out predictions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pnpe.analysis.drift import quantities
from pnpe.analysis.drift.bins import MOST_LEVELS, Levels, Ranges
from pnpe.analysis.drift.quantities import Quantity, SparseTotal, Value
from pnpe.analysis.drift.reference import (
    ALL_SPARSE,
    ColumnHistogram,
    PredictionHistogram,
    Reference,
    summary_of,
    with_sparse_columns,
)
from pnpe.features.inputs import Inputs
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe.tables.table import Coded

_MOST_COLUMNS = 1000

# The sample gives each bin's share to a few parts in a thousand. Texts and vectors take longer to count.
_MOST_ROWS, _MOST_CELLS, _MOST_SLOW_ROWS = 50_000, 3_000_000, 4000
_CHOOSING_SHARE = 4  # one row in this many
_FEWEST_OF_LEVEL = 5
_PREDICTION_BINS = 10
_FEWEST_SCORED, _MOST_SCORED, _MOST_PAIRED = 20, 1000, 200


class UnseenOutputs(NamedTuple):
    model: TablePredictor  # the served one, or the fit before its refit
    outputs: Outputs  # for rows that it was not trained on


def fit_reference(
    model: TablePredictor, training: Inputs, unseen: UnseenOutputs | None, seed: int, most_scored: float
) -> Reference:
    """There is time to score `most_scored` more rows."""
    schema, random = model.schema, np.random.default_rng(seed)
    rows = min(_MOST_ROWS, _MOST_CELLS // min(len(schema.used), _MOST_COLUMNS))
    sample = _sample(training, rows, random)
    places = _sparse_places(schema, sample)
    sample = with_sparse_columns(sample, places)
    with np.errstate(all="ignore"):
        histograms = list(_histograms(schema, sample, list(places), random))
    scored = _sample(sample, int(np.clip(most_scored / 2, _FEWEST_SCORED, _MOST_SCORED)), random)
    predictions = None if unseen is None else _predictions(model, scored, unseen, random)
    return Reference(histograms=histograms, sparse_places=places, predictions=predictions)


def _sample(inputs: Inputs, rows: int, random: np.random.Generator) -> Inputs:
    return inputs if inputs.rows <= rows else inputs[np.sort(random.choice(inputs.rows, rows, replace=False))]


def _split(inputs: Inputs, random: np.random.Generator) -> tuple[Inputs, Inputs]:
    """Rows to choose the bins on, and others to count. The commonest of some rows are rarer in others."""
    if inputs.rows < _CHOOSING_SHARE:
        return inputs, inputs
    chooses = random.permutation(inputs.rows) < inputs.rows // _CHOOSING_SHARE
    return inputs[np.flatnonzero(chooses)], inputs[np.flatnonzero(~chooses)]


def _sparse_places(schema: Schema, sample: Inputs) -> dict[str, int]:
    """As many as there is room for, of those that are least often 0."""
    if schema.sparse is None or sample.sparse is None:
        return {}
    names = schema.sparse.names
    filled = sample.sparse.getnnz(axis=0)[: len(names)]
    kept = np.argsort(-filled, kind="stable")[: max(_MOST_COLUMNS - len(schema.fields), 0)]
    return {names[place]: place for place in np.sort(kept).tolist()}


def _histograms(
    schema: Schema, sample: Inputs, sparse_names: list[str], random: np.random.Generator
) -> Iterator[ColumnHistogram]:
    for field in schema.fields[:_MOST_COLUMNS]:
        name = field.name
        own = choosing = counted = Inputs(sample.rows, {name: sample.values[name]})
        watched: list[Quantity] = [Value()]
        if field.type in ("text", "vector"):
            choosing, counted = _split(_sample(own, _MOST_SLOW_ROWS, random), random)
            is_text = field.type == "text"
            watched = (
                quantities.of_text(choosing.words(name))
                if is_text
                else quantities.of_vectors(choosing.floats(name))
            )
        elif field.type == "categorical" and _has_rare_levels(own.words(name)):
            choosing, counted = _split(own, random)
        yield from (_histogram(name, each, choosing, counted, field.type == "datetime") for each in watched)
    yield from (_histogram(name, Value(), sample, sample) for name in sparse_names)
    if schema.sparse is not None and len(sparse_names) < len(schema.sparse.names):
        for of_sizes in (False, True):
            yield _histogram(ALL_SPARSE, SparseTotal(of_sizes=of_sizes), sample, sample)


def _has_rare_levels(words: Coded) -> bool:
    counts = words.counts().values()
    return len(counts) > MOST_LEVELS or min(counts, default=0) < _FEWEST_OF_LEVEL


def _histogram(
    column: str, quantity: Quantity, choosing: Inputs, counted: Inputs, is_date: bool = False
) -> ColumnHistogram:
    values = quantity.of(counted, column)
    if isinstance(values, Coded):
        chosen = quantity.of(choosing, column)
        assert isinstance(chosen, Coded)
        bins: Levels | Ranges = Levels.fit(chosen)
    else:
        bins = Ranges.fit(values)
    counts = bins.count(values).tolist()
    return ColumnHistogram(column=column, is_date=is_date, quantity=quantity, bins=bins, counts=counts)


def _predictions(
    model: TablePredictor, training: Inputs, unseen: UnseenOutputs, random: np.random.Generator
) -> PredictionHistogram:
    trained, held_out = summary_of(model.predict(training)), summary_of(unseen.outputs)
    classes = model.manifest.classes
    if len(classes) > 2:
        bins = Ranges(edges=np.arange(len(classes) - 1) + 0.5)
        if (known := unseen.model.manifest.classes) != classes:  # the refit may know more
            held_out = np.array(list(map(classes.index, known)))[unseen.outputs.predicted]
    else:
        if classes and unseen.model.svm is not model.svm:
            rows = np.sort(random.permutation(training.rows)[:_MOST_PAIRED])
            held_out = _as_after_refit(held_out, unseen.model.predict(training[rows]).scores, trained[rows])
        bins = Ranges.even(held_out, _PREDICTION_BINS)
        if classes:  # a rare class's rows may be far fewer than a bin's
            bins = Ranges(edges=np.union1d(bins.edges, 0))
    return PredictionHistogram(
        bins=bins, unseen=bins.count(held_out).tolist(), trained=bins.count(trained).tolist()
    )


def _as_after_refit(scores: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Scores have no unit, and a refit may stretch or shift them, as it does those of the same rows."""
    return (scores - before.mean()) * (after.std() / before.std() if before.std() else 1) + after.mean()
