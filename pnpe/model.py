"""A trained model, as a Python user holds it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from html import escape
from typing import Any, Self

import pandas as pd

from pnpe import answers, summary
from pnpe.analysis.answering import answer
from pnpe.analysis.drift.monitor import Monitor
from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.reasons import seconds_to_explain
from pnpe.data import Data, parse, validated
from pnpe.export.libsvm import to_libsvm
from pnpe.features.inputs import as_warnings
from pnpe.features.labels import Label
from pnpe.features.rows import read_rows
from pnpe.files import FilePath, export_format, write_whole
from pnpe.model_file import archive
from pnpe.model_file.checks import read_checked
from pnpe.records import Record, request_rows
from pnpe.scoring.answer import Answer
from pnpe.scoring.options import ALL_COLUMNS, NO_OPTIONS, PredictionOptions
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.form import Form
from pnpe.tables.options import Limits
from pnpe.training.report import Report
from pnpe.training.tasks import TASKS


class Model:
    """What `pnpe.train`, `pnpe.load` and `Client.pull` give: the fitted pipeline and SVM, with their report.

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

    def __init__(self, predictor: TablePredictor, report: Report, held_out: Evaluation | None = None) -> None:
        self.predictor, self.report = predictor, report
        self.held_out = held_out  # only of a model that was just trained: no file holds those rows

    @classmethod
    def from_bytes(cls, data: bytes, limits: Limits | None = None) -> Self:
        """Opens a model file's content, and checks that its parts agree."""
        return cls(*read_checked(data, limits or Limits()))

    def describe(self) -> Record:
        """The whole report, with the fields that a model has over HTTP."""
        return Record.parse(self.report.model_dump_json())

    @property
    def task(self) -> str:
        """`"classification"`, `"regression"` or `"novelty"`."""
        return self.report.task

    @property
    def features(self) -> list[str]:
        """The columns that a row given as a list must hold, in order."""
        return list(self.report.features)

    @property
    def classes(self) -> list[Label]:
        """The labels, in the order of the scores. Empty for regression."""
        return list(self.report.classes)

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

    def predict(self, rows: Data, *, threshold: float | None = None) -> pd.Series:
        """A label or a number for each row, with a pandas frame's index.

        With a `threshold`, `classes[1]` is predicted from that probability on, whatever the model's own cut.
        """
        answered, form = self._answer(rows, threshold=threshold)
        labels = self.predictor.manifest.in_own_terms(answered.outputs.predicted)
        return answers.predictions(labels, rows, form)

    def predict_proba(self, rows: Data) -> pd.DataFrame:
        """A column of probabilities for each of `classes`."""
        answered, form = self._answer(rows)
        return answers.probabilities(answered.outputs.probabilities, self.classes, rows, form)

    def decision_function(self, rows: Data) -> pd.Series | pd.DataFrame:
        """The scores: positive for `classes[1]` or, with more classes, a column for each."""
        answered, form = self._answer(rows)
        return answers.scores(answered.outputs.scores, self.classes, rows, form)

    def explain(self, rows: Data, top: int | None = None) -> pd.DataFrame:
        """What each column adds to each row's score or, with many classes, to that of the predicted one.

        These Shapley values add up to the score with `base`, a typical row's score, and `rest`. With `top`,
        a row has only that many, and the sum of the others is its `rest`.
        """
        answered, form = self._answer(rows, explain=ALL_COLUMNS if top is None else top)
        return answers.explanations(answered.additions["explanations"].by_row(), rows, form)

    def evaluate(self, data: Data, target: str | None = None) -> Record:
        """The metrics on a table that has the target, with their `warnings`.

        For novelty, `target` may name a column of labels, if the model was not trained with one.
        """
        evaluation = self.compare(data, target=target)
        return Record(Record.parse(evaluation.metrics.model_dump_json()), warnings=evaluation.warnings)

    def compare(self, data: Data, where: str = "The table", target: str | None = None) -> Evaluation:
        """What `evaluate` sums up: each row's prediction beside its target."""
        table = parse(data, expected=replace(self.predictor.schema.expected, labelled=True)).table
        task = TASKS[self.report.task]
        model = self.predictor if target is None else task.judged_by(self.predictor, table, target, where)
        evaluation = task.evaluate_table(model, table, where)
        evaluation.warnings[:0] = self.report.prediction_warnings()
        return evaluation

    def drift(self, data: Data, where: str = "The table") -> Record:
        """How far a table's `columns`, and the `predictions` for it, are from those of training.

        Each has a `distance` from 0 to 1, and says whether it has `drifted`. The table needs no labels.
        """
        monitor = Monitor.of(self.predictor)
        answered = self.answer_table(data, where=where)[1]
        return Record.parse(monitor.report(monitor.count([answered])).model_dump_json())

    def save(self, path: FilePath) -> None:
        """Writes the file that `pnpe.load` opens and the service imports."""
        self.export(path, format="pnpe")

    def export(self, path: FilePath | None = None, *, format: str | None = None) -> bytes:
        """The model as `"pnpe"`, `"onnx"` or `"libsvm"`, by default as the suffix of `path` says.

        With a path, it also writes the file.
        """
        chosen = export_format(path, format)
        if chosen == "onnx":
            from pnpe.export.onnx import to_onnx  # only this needs the onnx package, which is slow to load

            data = to_onnx(self.predictor, self.report)
        else:
            data = (
                to_libsvm(self.predictor)
                if chosen == "libsvm"
                else archive.write(self.predictor, self.report)
            )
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
        return seconds_to_explain(self.predictor, top)

    def score_rows(self, rows: Sequence[object]) -> tuple[Outputs, list[str]]:
        """Only the outputs and the warnings."""
        answered = self.answer_rows(rows)
        return answered.outputs, answered.warnings

    def _answer(self, rows: Data, **asked: Any) -> tuple[Answer, Form]:
        options, form = validated(PredictionOptions, asked) if asked else NO_OPTIONS, Form()
        if (listed := request_rows(rows)) is not None:
            answered = self.answer_rows(listed, options)
        else:
            scored, answered = self.answer_table(rows, options)
            form = scored.table.form
        answers.warn(answered.warnings, stacklevel=4)
        return answered, form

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
