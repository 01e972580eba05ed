"""A whole training job: hold rows out, fit, score, and fit again on everything."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from app.errors import Invalid, listed, quoted
from app.features.digests import row_digests
from app.features.labels import as_classes, typed_labels
from app.features.schema import Field, Schema, read_field
from app.tabular.cells.words import fold
from app.tabular.notation import Notation
from app.tabular.profile import Profile
from app.tabular.table import Coded, Table
from app.training import split
from app.training.fit import Examples, fit
from app.training.metrics.schemas import Metrics
from app.training.model import TrainedModel
from app.training.plan import check_class_count
from app.training.progress import Phase
from app.training.report import Report
from app.training.request import Params, TrainRequest
from app.training.scoring import Judged, Scored, judge, judge_table
from app.training.selection import choose_schema, leak_warnings
from pnpe_core import Progress


@dataclass(frozen=True)
class Trained:
    model: TrainedModel
    report: Report
    validation: Judged | None


def train(
    request: TrainRequest,
    params: Params,
    table: Table,
    profile: Profile,
    test_table: Table | None,
    on_progress: Callable[[Phase, Progress], None],
) -> Trained:
    """`request` has been through `plan.resolve`; `params` are its own, within this worker's limits."""
    started = time.monotonic()
    schema, notes = choose_schema(request, profile)
    rows, examples = _examples(schema, table, notes)
    parts = _split(request, examples, table, profile, rows, notes)

    def fit_on(some: Examples, phase: Phase, seconds: float | None) -> TrainedModel:
        budgeted = params.model_copy(update={"max_seconds": seconds})
        model, advice = fit(some, request.scale, budgeted, partial(on_progress, phase))
        notes[:0] = (
            advice
            if phase == "final"
            else [f"In the fit that the metrics come from: {text}" for text in advice]
        )
        return model

    budget = params.max_seconds
    judged, training_rows = None, len(rows)
    if parts is None:
        model = fit_on(examples, "final", budget)
        if test_table is not None:
            judged = judge_table(model, test_table, "The test dataset")
    else:
        phase: Phase = "validation" if request.refit else "final"
        model = fit_on(examples[parts.training], phase, budget and budget / (1 + request.refit))
        held_out = examples[parts.held_out]
        judged = judge(
            Scored.of_inputs(model, table, rows[parts.held_out], held_out.inputs, []), held_out.labels
        )
        if request.refit:
            # A budget that is already spent still has to yield a model.
            model = fit_on(
                examples, "final", budget and max(budget - (time.monotonic() - started), budget / 4)
            )
        else:
            training_rows = len(parts.training)

    report = Report(
        task="classification",
        features=schema.features,
        columns={field.name: field.type for field in schema.fields},
        classes=model.manifest.classes,
        params=params.model_copy(update={"gamma": float(model.svm.gamma_) or params.gamma}),
        training_rows=training_rows,
        support_vectors=len(model.svm.support_),
        metrics=Metrics(validation=judged.metrics if judged else None),
        certificate=model.svm.certificate_.as_dict(),
        warnings=list(dict.fromkeys(notes + (judged.warnings if judged else []))),
        request=request,
    )
    return Trained(model, report, judged)


def _examples(schema: Schema, table: Table, notes: list[str]) -> tuple[np.ndarray, Examples]:
    """The labelled rows, and their positions in the table."""
    assert schema.target is not None
    labels, warnings = as_classes(schema.read_labels(table))
    check_class_count(schema.target.name, labels.levels, len(labels.levels))
    notes += warnings
    rows = np.flatnonzero(labels.codes >= 0)
    if len(rows) < table.rows:
        marks = f" (empty or {listed(schema.target.missing_marks)})" if schema.target.missing_marks else ""
        notes.append(f"Skipped {table.rows - len(rows):,} of {table.rows:,} rows for having no label{marks}.")
    inputs = schema.read(table)[0][rows]
    notes += leak_warnings(schema, inputs, labels.codes[rows])
    classes = typed_labels(labels.levels, table.column(schema.target.name))
    return rows, Examples(schema, inputs, row_digests(inputs), labels[rows], classes)


def _split(
    request: TrainRequest,
    examples: Examples,
    table: Table,
    profile: Profile,
    rows: np.ndarray,
    notes: list[str],
) -> split.Parts | None:
    if request.validation == 0:
        return None
    share, codes = request.validation, examples.labels.codes
    if request.split is None:
        parts = split.at_random(examples.digests, codes, share, request.seed)
    else:
        name = request.split.column
        values = read_field(Field.of(name, profile.by_name()[name]), table, name, Notation(table), [])[rows]
        if request.split.time is not None and isinstance(values, np.ndarray):
            parts = split.by_time(examples.digests, values, share)
        else:
            parts = split.by_group(examples.digests, codes, _group_numbers(values), share, request.seed)
        if len(np.unique(codes[parts.training])) < 2:
            raise Invalid(
                "one_class", f"Split by {quoted(name)}, training has only one class. Lower `validation`."
            )
    notes += parts.warnings
    if len(parts.held_out) == 0:
        notes.append(
            "There are too few different rows or groups to hold any out, so the model has no metrics."
        )
        return None
    return parts


def _group_numbers(values: np.ndarray | Coded) -> np.ndarray:
    return pd.factorize(values.map(fold, None, object) if isinstance(values, Coded) else values)[0]
