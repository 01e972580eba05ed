"""A fitted SVM with all that it needs to predict from raw columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar, cast

import numpy as np
from pydantic import BaseModel, FiniteFloat

from pnpe.errors import Conflict, Error, Invalid
from pnpe.features.arrays import Matrix
from pnpe.features.inputs import Inputs
from pnpe.features.labels import Label
from pnpe.features.pipeline import Pipeline
from pnpe.features.schema import Schema
from pnpe_core import KernelMachine

TaskName = Literal["classification", "regression", "novelty"]

_BATCH_ROWS, _BATCH_SCORES = 20_000, 2_000_000


class Manifest(BaseModel):
    """All that stands between a table's columns and the SVM, and between the SVM and a prediction."""

    task: TaskName = "classification"
    inputs: Schema
    pipeline: Pipeline
    classes: list[Label]
    spellings: list[str]  # of the classes, as the training file had them
    # A regression's prediction is target_offset + target_scale * the SVM's: the exponential of that if
    # the target is a logarithm, and no less than the floor.
    target_offset: float = 0.0
    target_scale: float = 1.0
    target_is_log: bool = False
    target_floor: FiniteFloat | None = None
    nudge: FiniteFloat = 0.0  # added to the score of each pair of classes, to take rows off the boundary

    def in_target_units(self, scores: np.ndarray) -> np.ndarray:
        values = self.target_offset + self.target_scale * scores
        values = np.exp(values) if self.target_is_log else values
        return values if self.target_floor is None else np.maximum(values, self.target_floor)

    def in_own_terms(self, predicted: np.ndarray) -> list[Label]:
        return [self.classes[code] for code in predicted.tolist()] if self.classes else predicted.tolist()


class Outputs(NamedTuple):
    predicted: np.ndarray  # positions in the classes or, for regression, numbers
    scores: np.ndarray
    probabilities: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Outputs":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Outputs(self.predicted[rows], self.scores[rows], probabilities)


class ModelPart(BaseModel):
    """Something that training stores with a model, and that predicting does not need."""

    member: ClassVar[str]  # its name in the model file
    purpose: ClassVar[str]  # completes "This model lacks what it needs to ..."

    def fits(self, model: "TablePredictor") -> bool:
        """Whether a part from an untrusted file is sound, and agrees with the model."""
        raise NotImplementedError


SomePart = TypeVar("SomePart", bound=ModelPart)


@dataclass(frozen=True)
class TablePredictor:
    """A classifier is trained on positions in the manifest's `classes`, so that labels keep their type."""

    manifest: Manifest
    svm: KernelMachine
    trained_on: np.ndarray  # the digests of the training rows
    support_keys: np.ndarray | None = None  # find the support vectors among a later fit's rows
    parts: Mapping[type[ModelPart], ModelPart] = field(default_factory=dict)

    def part(self, kind: type[SomePart]) -> SomePart:
        if kind not in self.parts:
            raise Conflict(
                "retrain_needed",
                f"This model lacks what it needs to {kind.purpose}, as those of earlier releases do. "
                "Retrain it, with `from_model` to keep its settings.",
            )
        return cast(SomePart, self.parts[kind])

    def with_parts(self, *parts: ModelPart | None) -> Self:
        return replace(self, parts={**self.parts, **{type(each): each for each in parts if each is not None}})

    @property
    def schema(self) -> Schema:
        return self.manifest.inputs

    @cached_property
    def deciding(self) -> KernelMachine:
        """The SVM that predicts and is exported. `svm` is the one that its certificate is for."""
        return self.svm.shifted(self.manifest.nudge) if self.manifest.nudge else self.svm

    def predict(self, inputs: Inputs) -> Outputs:
        return self._finished(lambda: self._svm_outputs(inputs))

    def scores(self, matrix: Matrix) -> np.ndarray:
        """Of rows that are already encoded."""
        return self._finished(lambda: Outputs(*self.deciding.outputs(matrix))).scores

    def _finished(self, svm_outputs: Callable[[], Outputs]) -> Outputs:
        try:
            with np.errstate(over="ignore"):
                predicted, scores, probabilities = svm_outputs()
                if self.manifest.task == "regression":
                    predicted = scores = self.manifest.in_target_units(scores)
        except Error:
            raise
        except ValueError as error:
            raise Invalid("invalid_value", str(error)) from error
        if not np.isfinite(scores).all():
            row = np.argwhere(~np.isfinite(scores))[0, 0]
            raise Invalid("invalid_value", f"Row {row + 1} overflows the kernel. Check its values.")
        if self.manifest.task == "novelty":
            predicted = np.searchsorted(self.manifest.classes, predicted)
        return Outputs(predicted, scores, probabilities)

    def _svm_outputs(self, inputs: Inputs) -> Outputs:
        """In batches, so that only the answer itself grows with the rows."""
        most = min(_BATCH_ROWS, _BATCH_SCORES // max(len(self.manifest.classes), 1))
        if inputs.rows <= most:
            return Outputs(*self.deciding.outputs(self.manifest.pipeline.encode(inputs)))
        arrays: list[Any] = []
        for rows in np.array_split(np.arange(inputs.rows), inputs.rows // most + 1):
            parts = self._svm_outputs(inputs[rows])
            arrays = arrays or [
                None if part is None else np.empty((inputs.rows, *part.shape[1:]), part.dtype)
                for part in parts
            ]
            for array, part in zip(arrays, parts, strict=True):
                if part is not None:
                    array[rows] = part
        return Outputs(*arrays)
