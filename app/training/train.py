"""A whole training job: hold rows out, fit, score, and fit again on everything."""

import time
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from app.errors import Invalid, listed
from app.tabular.features import Features
from app.tabular.labels import class_codes, label_warnings, ordered_classes, typed_labels
from app.tabular.table import Table
from app.training.classifier import Classifier
from app.training.fit import Examples, fit
from app.training.metrics import Evaluation, Metrics, evaluate
from app.training.plan import MAX_CLASSES, check_class_weight, select_features
from app.training.report import Report
from app.training.request import Params, TrainRequest
from app.training.split import held_out, row_digests
from pnpe_core import Progress

Phase = Literal["validation", "final"]


def train(
    request: TrainRequest,
    params: Params,
    table: Table,
    test_table: Table | None,
    on_progress: Callable[[Phase, Progress], None],
) -> tuple[Classifier, Report]:
    """`request` has been through `plan.resolve`; `params` are its own, within this worker's limits."""
    started = time.monotonic()
    notes: list[str] = []
    features = select_features(request, table.columns, table.indices)
    examples = _examples(table, str(request.target), features, [], notes)
    check_class_weight(params, examples.classes)
    notes += label_warnings(examples.classes)
    if test_table is not None:
        training, test = examples, _test_examples(test_table, str(request.target), examples, notes)
    else:
        training, test = _split(examples, request, notes)

    evaluation = None
    if test is not None and training is not examples and request.refit:
        budget = params.max_seconds and params.max_seconds / 2
        trial_params = params.model_copy(update={"max_seconds": budget})
        trial, advice = fit(training, request.scale, trial_params, partial(on_progress, "validation"))
        notes += [f"In the fit that the metrics come from: {text}" for text in advice]
        evaluation, training, test = _evaluate(trial, test), examples, None
    # A budget that is already spent still has to yield a model.
    left = params.max_seconds and max(
        params.max_seconds - (time.monotonic() - started), params.max_seconds / 4
    )
    final_params = params.model_copy(update={"max_seconds": left})
    classifier, advice = fit(training, request.scale, final_params, partial(on_progress, "final"))
    if test is not None:
        evaluation = _evaluate(classifier, test)

    return classifier, Report(
        task="classification",
        features=features.names,
        classes=classifier.classes,
        params=params.model_copy(update={"gamma": float(classifier.svc.gamma_) or params.gamma}),
        training_rows=len(training.codes),
        support_vectors=len(classifier.svc.support_),
        metrics=Metrics(validation=evaluation),
        certificate=classifier.svc.certificate_.as_dict(),
        warnings=list(dict.fromkeys(advice + notes)),
        request=request,
    )


def _examples(table: Table, target: str, features: Features, known: list[str], notes: list[str]) -> Examples:
    """The labelled rows. Labels beyond `known` are added after them."""
    column = table.columns[target]
    classes = known + ordered_classes(set(column.as_text().categories).difference(known))
    codes = class_codes(column, classes)
    if unlabelled := np.count_nonzero(codes < 0):
        notes.append(
            f"Skipped {unlabelled} of {table.rows} {'test ' if known else ''}rows for having no label."
        )
    return Examples(features, classes, features.from_table(table), codes).where(codes >= 0)


def _test_examples(table: Table, target: str, training: Examples, notes: list[str]) -> Examples:
    test = _examples(table, target, training.features, training.classes, notes)
    unknown = test.classes[len(training.classes) :]
    if not (test.codes < len(training.classes)).any():
        raise Invalid(
            "unknown_class",
            f"None of the test dataset's labels ({listed(unknown)}) is among the classes "
            f"({listed(training.classes)}). Spell them alike in both files.",
        )
    if len(unknown) > MAX_CLASSES:
        raise Invalid(
            "too_many_classes", f"The test dataset has over {MAX_CLASSES:,} labels that are not classes."
        )
    if unknown:
        notes.append(
            f"The test labels {listed(unknown)} are not among the classes, so their rows count as wrong."
        )
    if seen := np.isin(row_digests(test.values), row_digests(training.values)).sum():
        notes.append(
            f"{seen} of {len(test.codes)} test rows are also training rows, which may flatter the metrics."
        )
    return test


def _split(examples: Examples, request: TrainRequest, notes: list[str]) -> tuple[Examples, Examples | None]:
    if request.validation == 0:
        return examples, None
    mask = held_out(examples.values, examples.codes, request.validation, request.seed)
    if not mask.any():
        notes.append("There are too few different rows to hold any out, so the model has no metrics.")
        return examples, None
    return examples.where(~mask), examples.where(mask)


def _evaluate(classifier: Classifier, test: Examples) -> Evaluation:
    labels = classifier.classes + typed_labels(test.classes[len(classifier.classes) :])
    return evaluate(test.codes, *classifier.predict(test.values), labels)
