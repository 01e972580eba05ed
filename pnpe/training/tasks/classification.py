"""Two or more classes."""

from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from pnpe.analysis import classification as metrics
from pnpe.analysis.evaluation import Evaluation, unlabelled_warnings
from pnpe.analysis.importance import Measure
from pnpe.analysis.ranking import ranking
from pnpe.analysis.schemas import Baseline
from pnpe.analysis.uncertainty import design_effect
from pnpe.errors import Invalid, listed, quoted
from pnpe.features.inputs import Values
from pnpe.features.labels import affirmative, as_classes, class_weights, typed_labels, with_positive_class
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.words import Lookup, usual_spellings
from pnpe.tables.profile import ColumnProfile
from pnpe.tables.table import Coded, Table
from pnpe.training.data.examples import Examples, Targets
from pnpe.training.specification import Search, Spec, Specification
from pnpe.training.tasks.base import PosedProblem, Task
from pnpe_core import SVC, SVCCV, check_metric

MAX_CLASSES = 1000


class Classification(Task):
    name = "classification"
    estimator, searcher = SVC, SVCCV
    own_fields: ClassVar[tuple[str, ...]] = ("positive_class", "threshold", "search")
    own_params = MappingProxyType({"C": 1.0, "class_weight": None, "probability": False, "decision": "score"})

    def resolve(self, spec: Spec, target: ColumnProfile | None) -> Spec:
        assert target is not None
        if (classes := _listed_classes(target)) is None:
            _check_class_count(spec, [], target.distinct)
        else:
            _check_classes(spec, classes)
            spec = _with_positive_class(spec, classes)
        params = spec.params
        calibrated = params.probability or params.decision == "probability" or spec.threshold is not None
        return spec.model_copy(update={"params": params.model_copy(update={"probability": calibrated})})

    def search_metric(self, search: Search, target: ColumnProfile) -> str:
        count = count_classes(target)
        usual = "roc_auc" if count == 2 else "accuracy"  # accuracy rewards never answering a rare class
        metric = usual if search.metric is None else search.metric
        try:
            check_metric(metric, "classification")
        except ValueError as error:
            raise Invalid("invalid_request", f"`search.metric`: {error}") from None
        try:
            check_metric(metric, "classification", max(count, 2))
        except ValueError:
            raise Invalid(
                "invalid_request",
                f"`search.metric`: {metric} is for two classes, but {quoted(target.name)} has {count:,}. "
                "Try f1_macro, balanced_accuracy or roc_auc_ovr.",
            ) from None
        return metric

    def read_targets(self, schema: Schema, table: Table, spec: Specification, warnings: list[str]) -> Targets:
        labels, about_spelling = as_classes(schema.read_labels(table))
        _check_classes(spec, labels.levels)
        warnings += about_spelling
        if spec.positive_class is not None:
            labels = with_positive_class(labels, spec.positive_class)
        return Targets(labels, labels.codes, typed_labels(labels.levels, table.column(str(spec.target))))

    def pose(self, examples: Examples, spec: Specification) -> PosedProblem:
        targets = examples.targets
        assert isinstance(targets.values, Coded)
        spellings = targets.values.levels
        present, codes = np.unique(targets.numbers, return_inverse=True)
        arguments: dict[str, Any] = {}
        if isinstance(by_label := spec.params.class_weight, dict):
            arguments["class_weight"] = dict(enumerate(class_weights(by_label, spellings)[present].tolist()))
        elif by_label == "balanced" and examples.weights is not None:
            totals = np.bincount(codes, examples.weights)  # scikit-learn's rule would count the rows
            even = totals.sum() / np.count_nonzero(totals)
            arguments["class_weight"] = {
                code: even / total if total else 1.0 for code, total in enumerate(totals)
            }
        warnings = [
            f"Every row of {listed([spellings[code] for code in lost])} {cause}, so it is never predicted."
            for lost, cause in (
                (np.setdiff1d(np.arange(len(spellings)), present), "was held out"),
                (np.setdiff1d(present, targets.numbers[examples.weighted]), "has weight 0"),
            )
            if len(lost)
        ]
        manifest = {
            "classes": [targets.classes[code] for code in present],
            "spellings": [spellings[code] for code in present],
        }
        return PosedProblem(codes, arguments, manifest, warnings)

    def read_truth(self, model: TablePredictor, table: Table, where: str, warnings: list[str]) -> Values:
        labels, spellings = model.schema.read_labels(table, where), model.manifest.spellings
        find = Lookup(spellings)
        if (spelled := list(labels.counts())) and all(find(text) < 0 for text in spelled):
            raise Invalid(
                "unknown_class",
                f"{where} has the labels {listed(spelled)}, but the classes are {listed(spellings)}. "
                "Spell them alike.",
            )
        return labels

    def evaluate(self, scored: Scored, truth: Values, groups: np.ndarray | None = None) -> Evaluation:
        assert isinstance(truth, Coded)
        manifest = scored.model.manifest
        codes, unknown, warnings = _positions(truth, manifest.spellings)
        known = np.flatnonzero(codes >= 0)
        warnings += unlabelled_warnings(len(known), len(codes))
        outputs = scored.outputs if len(known) == len(codes) else scored.outputs.take(known)
        labels = [*manifest.classes, *unknown]
        effect = design_effect(
            1.0 * (codes[known] == outputs.predicted), None if groups is None else groups[known]
        )
        measured = metrics.evaluate(codes[known], outputs, labels, effect)
        correct = np.select([codes < 0, codes == scored.outputs.predicted], ["", "true"], "false")
        return Evaluation(scored, known, codes[known], measured, {"correct": correct}, warnings, effect)

    def baseline(self, training: Examples, evaluation: Evaluation) -> Baseline:
        codes = np.unique(training.targets.numbers, return_inverse=True)[1]
        totals = np.bincount(codes, training.weights)
        return metrics.baseline(
            evaluation.truth, totals / totals.sum(), evaluation.scored.model.manifest.classes
        )

    def importance_measure(self, evaluation: Evaluation) -> Measure:
        """The area under the curve notices what accuracy misses when one class is rare."""
        if evaluation.scored.outputs.scores.ndim == 1 and np.unique(evaluation.truth).tolist() == [0, 1]:
            return Measure(
                "roc_auc", lambda truth, outputs: ranking(truth == 1, outputs.scores).roc_auc, True
            )
        return Measure("accuracy", lambda truth, outputs: float(np.mean(truth == outputs.predicted)))


def count_classes(target: ColumnProfile) -> int:
    return len(_listed_classes(target) or ()) or target.distinct


def _listed_classes(target: ColumnProfile) -> list[str] | None:
    """None if the profile does not list them all."""
    counts = {each.value: each.count for each in target.top}
    if len(counts) < target.distinct:
        return None
    return sorted(set(usual_spellings(counts | dict.fromkeys(target.strays, 1)).values()))


def _with_positive_class(spec: Spec, classes: list[str]) -> Spec:
    """A threshold is a probability of one class, which only labels like yes and no leave beyond doubt."""
    if spec.threshold is None or spec.positive_class is not None:
        return spec
    if (positive := affirmative(classes)) is None:
        raise Invalid(
            "invalid_request",
            f"`threshold` sets when one class is predicted. Set `positive_class` to say "
            f"which: {quoted(classes[0])} or {quoted(classes[1])}.",
        )
    is_second = as_classes(Coded(classes, np.arange(2)))[0].levels[1] == positive
    return spec if is_second else spec.model_copy(update={"positive_class": positive})


def _check_classes(spec: Specification, classes: list[str]) -> None:
    _check_class_count(spec, classes, len(classes))
    if isinstance(spec.params.class_weight, dict):
        class_weights(spec.params.class_weight, classes)
    if spec.positive_class is not None:
        with_positive_class(Coded(classes, np.arange(2)), spec.positive_class)


def _check_class_count(spec: Specification, some_classes: list[str], count: int) -> None:
    target = quoted(spec.target)
    if count < 2:
        held = f"only one class, {listed(some_classes)}" if some_classes else "fewer than two labels"
        raise Invalid(
            "one_class",
            f"The target {target} has {held}. Training needs at least two classes. "
            "To learn what is ordinary from one, set `task` to novelty.",
        )
    if count > MAX_CLASSES:
        raise Invalid(
            "too_many_classes",
            f"The target {target} has {count:,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check that it is the right column.",
        )
    for name in ("positive_class", "threshold"):
        if count > 2 and getattr(spec, name) is not None:
            raise Invalid(
                "invalid_request",
                f"`{name}` is for two classes, but the target {target} has {count:,}. Leave it out.",
            )


def _positions(labels: Coded, spellings: list[str]) -> tuple[np.ndarray, list[str], list[str]]:
    """Each label's position among the classes and then the unknown labels, or -1; those labels; warnings."""
    find = Lookup(spellings)
    labels = labels.without(lambda text: find(text) < 0 and is_mark(text))
    spelled = list(labels.counts())
    unknown = sorted(text for text in spelled if find(text) < 0)
    if len(unknown) > MAX_CLASSES:
        raise Invalid(
            "too_many_classes", f"Over {MAX_CLASSES:,} labels are not classes. Check the target column."
        )
    position = {text: len(spellings) + offset for offset, text in enumerate(unknown)}
    warnings = [
        f"The label {quoted(text)} was taken as {quoted(spellings[find(text)])}."
        for text in spelled
        if text not in position and text not in spellings
    ][:10]
    if unknown:
        warnings.append(
            f"The labels {listed(unknown)} are not among the classes, so their rows count as wrong."
        )
    return labels.map(lambda text: position.get(text, find(text)), -1, np.intp), unknown, warnings
