"""What the auto recipe chose, in plain words."""

import numpy as np

from pnpe.errors import listed
from pnpe.features.encoders import Dates
from pnpe.features.metric import Metric
from pnpe.features.pipeline import Pipeline
from pnpe.features.text import Text
from pnpe.features.vectors import Vectors
from pnpe.training.recipes.auto.columns import MOST_NARROW
from pnpe.training.recipes.auto.targets import Transform
from pnpe_core import SVC, SVR, KernelMachine

LEARNING_CUT_SHORT = (
    "`max_seconds` ended the learning of the kernel early. More time may give a better model."
)

FEW_VECTORS = "A trial found few rows near the margin, so the table is not too long for an exact fit."
_LAYOUTS = {"basis": "one basis", "cells": "cells", "both": "a basis in each cell"}


def sample(used: int, rows: int) -> list[str]:
    return [
        f"The model was trained on a random {used:,} of the {rows:,} rows, which is what fits within "
        "`max_seconds` and `memory_mb`."
    ] * (used < rows)


def wild_targets(given: np.ndarray, tamed: np.ndarray) -> list[str]:
    if not len(wild := np.flatnonzero(given != tamed)):
        return []
    return [
        f"Targets far from all the others, such as {given[wild[0]]:g}, were taken as {tamed[wild[0]]:g}. "
        "If they mean no value, name them in the upload's `missing`."
    ]


def kernel(pipeline: Pipeline, metric: Metric) -> list[str]:
    said = ["The kernel was learned: a sum of two exponentials, each with a weight for every column."]
    if warped := len(set(metric.warped)):
        which = "Numbers" if len(metric.low) <= MOST_NARROW else f"The {warped} most telling numbers"
        said.append(f"{which} are compared partly by rank. One beyond the training range counts as its end.")
    if metric.levels:
        ordered = listed([pipeline.categories[place].name for place in metric.placed])
        said.append("Each level of a category has its own weight.")
        said += [f"The levels of {ordered} are also ordered by their targets."] * bool(metric.placed)
    if whole := [each.name for each in pipeline.encoders if isinstance(each, Text | Vectors)]:
        said.append(f"Each text or vector is compared as a whole: {listed(whole)}.")
    if pipeline.sparse_scaling and not pipeline.sparse_numbers:
        how = ", as counts of words are" if pipeline.sparse_scaling.damped else ""
        said.append(f"The sparse columns are compared as a whole{how}.")
    return said


def scope(svm: KernelMachine) -> list[str]:
    certificate, vectors = svm.certificate_, len(svm.support_)
    if certificate.scope == "basis":
        return [f"The model is the best one over a basis of {vectors:,} of the rows."]
    if certificate.scope == "exact":
        return ["The fit is exact: any row may become a support vector."]
    each = f"over a basis, of {vectors:,} rows in all" if certificate.cells_with_bases else "that is exact"
    return [f"The rows were split into {certificate.cells:,} cells of neighbours, each with a model {each}."]


def trial(losses: dict[str, float], chosen: str, rows: int) -> list[str]:
    found = ", ".join(f"{loss:.4g} with {_LAYOUTS[kind]}" for kind, loss in losses.items())
    said = f"An exact fit would take too long. On {rows:,} trial rows, the squared error was {found}."
    return [said + " The smaller model was about as good." * (losses[chosen] > min(losses.values()))]


def classification(svm: SVC) -> list[str]:
    loss = f"the hinge, smoothed over a width of {svm.huber:g}" if svm.huber else "the hinge"
    weights = svm.class_weight_[svm.class_weight_ > 0]
    return [
        f"The loss is {loss}, with C = {svm.C:.3g}.",
        *[f"A row of the rarest class counts {weights.max() / weights.min():.2g} times one of the commonest."]
        * int(weights.max() >= 1.5 * weights.min()),
        "Probabilities are calibrated on scores of rows that were left out, and the labels follow them.",
    ]


def regression(svm: SVR, transform: Transform) -> list[str]:
    assert svm.huber is not None
    said = [
        f"The loss is Huber's, so wide that it is the squared error, with a ridge of {svm.huber / svm.C:.3g}."
    ]
    if transform.is_log:
        return [
            *said,
            "The target's logarithm is fitted, and turned back so that predictions add up as the targets do.",
        ]
    return said + ["No target was negative, so no prediction is."] * (transform.floor is not None)


def novelty(pipeline: Pipeline, share: float) -> list[str]:
    dates = [each.name for each in pipeline.encoders if isinstance(each, Dates)]
    return [
        "The SVM has an rbf kernel and rests on half of the rows, so its score follows their density.",
        f"Its boundary was then moved to flag {100 * share:.3g}% of new rows like the training rows.",
        *[f"Of {listed(dates)}, only the time of the year, week and day counts."] * bool(dates),
    ]
