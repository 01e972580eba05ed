"""A trained model, as a Python user holds it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import Any, Self

import pandas as pd

from pnpe import answers, summary
from pnpe.analysis.answering import answer
from pnpe.analysis.drift.monitor import DriftMonitor, countable
from pnpe.analysis.evaluation import ComparedRows, Evaluation
from pnpe.analysis.multi_target import TargetEvaluations, evaluate_each
from pnpe.analysis.reasons import seconds_to_explain
from pnpe.data import Data, parse, validated
from pnpe.errors import Invalid, listed
from pnpe.export.libsvm import to_libsvm
from pnpe.features.inputs import as_warnings
from pnpe.features.rows import read_rows
from pnpe.files import FilePath, export_format, write_whole
from pnpe.model_file import archive, multi_target
from pnpe.model_file.multi_target import Predictors
from pnpe.multi_target import naming
from pnpe.records import Record, request_rows
from pnpe.scoring.answer import Answer
from pnpe.scoring.options import ALL_COLUMNS, NO_OPTIONS, PredictionOptions
from pnpe.scoring.predictor import TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.cells.words import match_names
from pnpe.tables.form import Form
from pnpe.tables.options import Expected, Limits
from pnpe.tables.table import Table
from pnpe.training.recutting import NewCut, recut, with_recut_targets
from pnpe.training.report import Report
from pnpe.training.specification import Specification
from pnpe.training.tasks import TASKS


class Model:
    """What `pnpe.train`, `pnpe.load` and `Client.pull` give: the fitted pipeline and SVM, with their report.

    With a list of targets, `targets` holds each one's own model, and an answer has columns for each.

    The methods that score take a pandas, Polars or Arrow table, a path, what `pnpe.read` gave, or a list of
    rows, each a dict by column or a list in the order of `features`. Unusual cells give a `ModelWarning`.

    >>> import pnpe
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> model = pnpe.train(flowers, target="target", params={"probability": True})
    >>> model.predict([[5.1, 3.5, 1.4, 0.2]]).tolist()
    [0]
    >>> model.predict_proba(flowers).shape
    (150, 3)
    >>> model.metrics.validation.accuracy > model.metrics.baseline.accuracy
    True
    """

    def __init__(self, predictor: Predictors, report: Report, held_out: ComparedRows | None = None) -> None:
        self._predictor, self.report = predictor, report
        self.held_out = held_out  # only of a model that was just trained: no file holds those rows
        self.targets: dict[str, Model] = {}  # with a list of targets, each one's own model
        if isinstance(predictor, dict):
            self.targets = {
                name: Model(predictor[name], each) for name, each in (report.targets or {}).items()
            }

    @classmethod
    def of_targets(cls, members: Mapping[str, "Model"], request: Specification) -> Self:
        """One model made of one for each target."""
        report = Report.of_targets({name: each.report for name, each in members.items()}, request)
        scored = {
            name: rows for name, each in members.items() if isinstance(rows := each.held_out, Evaluation)
        }
        predictors = {name: each.predictor for name, each in members.items()}
        return cls(predictors, report, TargetEvaluations(scored) if scored else None)

    @property
    def predictor(self) -> TablePredictor:
        """The fitted pipeline and SVM of a model of one target."""
        if isinstance(self._predictor, dict):
            raise Invalid("several_targets", f"This takes one target, not {listed(list(self.targets))}.")
        return self._predictor

    @property
    def predictors(self) -> dict[str, TablePredictor]:
        """By the names of `members`."""
        return {name: each.predictor for name, (each, _) in self.members().items()}

    @property
    def expected(self) -> Expected:
        """The columns by which a file to score is read. All targets take the same."""
        return next(iter(self.targets.values()), self).predictor.schema.expected

    def of_target(self, target: str | None) -> "Model":
        """That target's own model; with None, this one."""
        if target is None:
            return self
        members = self.targets or dict.fromkeys(self.report.request.targets, self)
        if not (found := match_names([target], members)):
            raise Invalid(
                "invalid_request", f"`target`: this model has only {listed(list(members)) or 'none'}."
            )
        return members[found[target]]

    def members(
        self, options: PredictionOptions = NO_OPTIONS
    ) -> dict[str, tuple["Model", PredictionOptions]]:
        """Each target's model, with the options that suit it. A model of one target is its own, named ""."""
        if not self.targets:
            return {"": (self, options)}
        cuts = {name for name, each in self.targets.items() if len(each.report.classes) == 2}
        uncut = options.model_copy(update={"threshold": None}) if cuts and options.threshold else options
        return {name: (each, options if name in cuts else uncut) for name, each in self.targets.items()}

    @classmethod
    def from_bytes(cls, data: bytes, limits: Limits | None = None) -> Self:
        """Opens a model file's content, and checks that its parts agree."""
        return cls(*multi_target.read_any_checked(data, limits or Limits()))

    def describe(self) -> Record:
        """The whole report, with the fields that a model has over HTTP."""
        return Record.parse(self.report.model_dump_json())

    @property
    def task(self) -> str:
        """`"classification"`, `"regression"` or `"novelty"`; `"mixed"` if several targets differ."""
        return self.report.task

    @property
    def features(self) -> list[str]:
        """The columns that a row given as a list must hold, in order."""
        return list(self.report.features)

    @property
    def classes(self) -> Any:
        """The labels, in the order of the scores. Empty for regression. Of several targets, by target."""
        return {name: each.classes for name, each in self.targets.items()} or list(self.report.classes)

    @property
    def metrics(self) -> Record:
        """`validation` from the held-out rows, its `baseline`, and each column's `importance`."""
        return Record.parse(self.report.metrics.model_dump_json())

    @property
    def certificate(self) -> Record:
        """`gap`, `converged` and the rest: how near the SVM is to the optimum of its problem."""
        return Record(self.report.certificate)

    @property
    def warnings(self) -> list[str]:
        """Columns left out, rows skipped, a missed tolerance and the like."""
        return list(self.report.warnings)

    def predict(self, rows: Data, *, threshold: float | None = None) -> pd.Series | pd.DataFrame:
        """A label or a number for each row, with a pandas frame's index.

        With a `threshold`, `classes[1]` is predicted from that probability on, whatever the model's own cut.
        """
        if self.targets:
            return self._by_target(Model.predict, rows, threshold=threshold)
        answered, form = self._answer(rows, threshold=threshold)
        labels = self.predictor.manifest.in_own_terms(answered.outputs.predicted)
        return answers.predictions(labels, rows, form)

    def predict_proba(self, rows: Data) -> pd.DataFrame:
        """A column of probabilities for each of `classes`."""
        if self.targets:
            return self._by_target(Model.predict_proba, rows)
        answered, form = self._answer(rows)
        return answers.probabilities(answered.outputs.probabilities, self.classes, rows, form)

    def predict_interval(self, rows: Data, level: float = 0.9) -> pd.Series | pd.DataFrame:
        """`low` and `high`, or for classes a list of labels, which hold the truth for that share of rows."""
        if self.targets:
            return self._by_target(Model.predict_interval, rows, level)
        answered, form = self._answer(rows, interval=level)
        return answers.intervals(answered.additions["intervals"].by_row(), self.classes, rows, form)

    def decision_function(self, rows: Data) -> pd.Series | pd.DataFrame:
        """The scores: positive for `classes[1]` or, with more classes, a column for each."""
        if self.targets:
            return self._by_target(Model.decision_function, rows)
        answered, form = self._answer(rows)
        return answers.scores(answered.outputs.scores, self.classes, rows, form)

    def explain(self, rows: Data, top: int | None = None) -> pd.DataFrame:
        """What each column adds to each row's score or, with many classes, to that of the predicted one.

        These Shapley values add up to the score with `base`, a typical row's score, and `rest`. With `top`,
        a row has only that many, and the sum of the others is its `rest`.
        """
        if self.targets:
            return self._by_target(Model.explain, rows, top)
        answered, form = self._answer(rows, explain=ALL_COLUMNS if top is None else top)
        return answers.explanations(answered.additions["explanations"].by_row(), rows, form)

    def evaluate(self, data: Data, target: str | None = None) -> Record:
        """The metrics on a table that has the target, with their `warnings`.

        For novelty, `target` may name a column of labels, if the model was not trained with one.
        """
        evaluation = self.compare(data, target=target)
        return Record(Record.parse(evaluation.metrics.model_dump_json()), warnings=evaluation.warnings)

    def compare(
        self, data: Data, where: str = "The table", target: str | None = None
    ) -> Evaluation | TargetEvaluations:
        """What `evaluate` sums up: each row's prediction beside its target."""
        table = parse(data, expected=replace(self.expected, labelled=True)).table
        if not self.targets:
            return self._compare(table, where, target)
        names = self.of_target(target).report.request.targets
        return evaluate_each(names, lambda name: self.targets[name]._compare(table, where))

    def _compare(self, table: Table, where: str, target: str | None = None) -> Evaluation:
        task = TASKS[self.predictor.manifest.task]
        model = self.predictor if target is None else task.judged_by(self.predictor, table, target, where)
        evaluation = task.evaluate_table(model, table, where)
        evaluation.warnings[:0] = self.report.prediction_warnings()
        return evaluation

    def drift(self, data: Data, where: str = "The table") -> Record:
        """How far a table's `columns`, and the `predictions` for it, are from those of training.

        Each has a `distance` from 0 to 1, and says whether it has `drifted`. The table needs no labels.
        """
        monitor, table = DriftMonitor(self.predictors), parse(data, expected=self.expected)
        answered = {
            name: each.answer_table(table, where=where)[1] for name, (each, _) in self.members().items()
        }
        return Record.parse(monitor.report(monitor.count([countable(answered)])).model_dump_json())

    def with_threshold(self, threshold: float | Mapping[str, Any], target: str | None = None) -> "Model":
        """A copy with another cut and its metrics, without training: a probability, or an aim as in `train`.

        Of several targets, it is for `target`, or else for each of two classes.
        """
        asked = validated(NewCut, {"threshold": threshold, "target": target})
        chosen = self.of_target(asked.target)
        if not self.targets:
            return Model(*recut(self.predictor, self.report, asked))
        names = [
            name for name, each in self.targets.items() if chosen in (each, self) and len(each.classes) == 2
        ]
        changed = {}
        for name in names or chosen.report.request.targets:
            with naming(name):
                changed[name] = self.targets[name].with_threshold(threshold)
        predictors = {name: each.predictor for name, each in (self.targets | changed).items()}
        return Model(
            predictors, with_recut_targets(self.report, {name: each.report for name, each in changed.items()})
        )

    def save(self, path: FilePath) -> None:
        """Writes the file that `pnpe.load` opens and the service imports."""
        self.export(path, format="pnpe")

    def export(self, path: FilePath | None = None, *, format: str | None = None) -> bytes:
        """The model as `"pnpe"`, `"onnx"` or `"libsvm"`, by default as the suffix of `path` says.

        With a path, it also writes the file.
        """
        chosen = export_format(path, format)
        if self.targets and chosen != "pnpe":
            raise Invalid(
                "not_exportable",
                f"The {chosen} format holds one target, and this model has {listed(list(self.targets))}. "
                "Export each by itself: set `target`, or in Python use `model.targets[name].export`.",
            )
        if self.targets:
            data = multi_target.write(
                {name: each.export() for name, each in self.targets.items()}, self.report
            )
        elif chosen == "onnx":
            from pnpe.export.onnx import to_onnx  # only this needs the onnx package, which is slow to load

            data = to_onnx(self.predictor, self.report)
        elif chosen == "libsvm":
            data = to_libsvm(self.predictor)
        else:
            data = archive.write(self.predictor, self.report)
        if path is not None:
            write_whole(path, data)
        return data

    def answer_rows(self, rows: Sequence[object], options: PredictionOptions = NO_OPTIONS) -> Answer:
        """What the predicting methods build on: the arrays for rows of JSON values, and their warnings."""
        inputs, remarks = read_rows(self.predictor.schema, rows)
        remarks += self.predictor.manifest.pipeline.remarks(inputs)
        warnings = self.report.prediction_warnings() + as_warnings(remarks)
        return answer(self.predictor, inputs, self.predictor.predict(inputs), warnings, options)

    def answer_table(
        self, data: Data, options: PredictionOptions = NO_OPTIONS, where: str = "The table"
    ) -> tuple[Scored, Answer]:
        """Likewise for a table."""
        scored = Scored.of(self.predictor, parse(data, expected=self.predictor.schema.expected).table, where)
        warnings = self.report.prediction_warnings() + as_warnings(scored.remarks)
        answered = answer(self.predictor, scored.inputs, scored.outputs, warnings, options)
        return replace(scored, outputs=answered.outputs), answered

    def seconds_to_explain(self, top: int) -> float:
        """Roughly, for one row."""
        return sum(seconds_to_explain(each.predictor, top) for each, _ in self.members().values())

    def _answer(self, rows: Data, **asked: Any) -> tuple[Answer, Form]:
        options, form = validated(PredictionOptions, asked) if asked else NO_OPTIONS, Form()
        if (as_json := request_rows(rows)) is not None:
            answered = self.answer_rows(as_json, options)
        else:
            scored, answered = self.answer_table(rows, options)
            form = scored.table.form
        answers.warn(answered.warnings, stacklevel=4)
        return answered, form

    def _by_target(
        self, method: Callable[..., Any], rows: Data, *arguments: Any, **asked: Any
    ) -> pd.DataFrame:
        """`asked` are prediction options."""
        if isinstance(rows, str | os.PathLike):
            rows = parse(rows, expected=self.expected)  # only once

        def answer_one(member: tuple[Model, PredictionOptions]) -> Any:
            return method(member[0], rows, *arguments, **member[1].asked())

        return answers.by_target(self.members(validated(PredictionOptions, asked)), answer_one)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[bytes]]:
        """A copy, or what joblib sends to a process, is the model file."""
        return type(self).from_bytes, (self.export(),)

    def _summary(self) -> tuple[str, list[tuple[str, str]]]:
        report = self.report
        about = "" if report.task == "novelty" else f" of {report.request.target!r}"
        title = (
            f"pnpe model{about}: {report.training_rows:,} rows, {report.support_vectors:,} support vectors"
        )
        return title, [
            *summary.facts(self.describe()).items(),
            *(("Warning", text) for text in report.warnings),
        ]

    def __repr__(self) -> str:
        title, facts = self._summary()
        return "\n".join([title, *(f"  {name:<12} {text}" for name, text in facts)])

    def _repr_html_(self) -> str:
        title, facts = self._summary()
        left = 'style="text-align: left"'
        rows = "".join(
            f"<tr><th {left}>{name}</th><td {left}>{escape(text)}</td></tr>" for name, text in facts
        )
        caption = f"<caption {left}>{escape(title)}</caption>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{caption}{rows}</table>'  # $ is no formula
