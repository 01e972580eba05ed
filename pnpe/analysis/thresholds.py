"""Where to cut the probability of `classes[1]`, judged on rows that their model was not trained on."""

import numpy as np

from pnpe.analysis.aims import Aim
from pnpe.analysis.curves import TIE, Curve
from pnpe.analysis.schemas import Cut
from pnpe.errors import Invalid, quoted
from pnpe.features.labels import Label
from pnpe.scoring.predictor import Manifest, Outputs, TablePredictor

RARE_SHARE = 0.2  # below it, always answering the other class is right four times in five

_LEAST_LIFT = 1.25  # of a cut's precision over the class's share


def rare_class(totals: np.ndarray) -> int | None:
    """Its position, from the rows or the weight of each of two classes."""
    return int(totals.argmin()) if len(totals) == 2 and 0 < totals.min() < RARE_SHARE * totals.sum() else None


def best_f1(curve: Curve, classes: list[Label]) -> Cut | None:
    """None if the scores tell next to nothing, since the best F1 is then to flag nearly every row."""
    best = (curve.recall / (curve.flagged + curve.share)).argmax()
    if curve.precision[best] < _LEAST_LIFT * curve.share:
        return None
    return _measured(
        Cut(threshold=curve.flipped(curve.thresholds[best]), aim="f1", label=classes[curve.place]), curve
    )


def choose_cut(wanted: float | Aim, curve: Curve | None, classes: list[Label]) -> Cut:
    """An aim is for the curve's class."""
    label = classes[1 if curve is None else curve.place]
    if isinstance(wanted, float):
        cut = Cut(threshold=wanted, aim="given", label=label)
        return cut if curve is None else _measured(cut, curve)
    if curve is None:
        raise Invalid(
            "too_few_rows",
            "An aim is met on rows of both classes that their model was not trained on, and there are none. "
            "Train with more rows or with the aim itself, or give `threshold` as a probability.",
        )
    threshold, is_met = wanted.meet(curve)
    threshold = curve.flipped(np.clip(threshold, TIE, 1 - TIE))
    return _measured(Cut(threshold=threshold, aim=wanted.name, label=label, met=is_met), curve)


def _measured(cut: Cut, curve: Curve) -> Cut:
    recall, flagged = map(float, curve.at(np.array(curve.flipped(cut.threshold))))
    precision = min(recall * curve.share / flagged, 1.0) if flagged else None
    return cut.model_copy(update={"precision": precision, "recall": recall, "flagged": flagged})


def cut_warnings(cut: Cut | None, classes: list[Label]) -> list[str]:
    """What the user did not ask for."""
    if cut is None or (cut.met and cut.aim != "f1"):
        return []
    own = cut.threshold if cut.label == classes[1] else 1 - cut.threshold
    shares = f"precision was {cut.precision or 0:.0%} and recall {cut.recall or 0:.0%}"
    if cut.aim == "f1":
        return [
            f"The class {quoted(cut.label)} is rare, so it is predicted from a probability of {own:.3g}: the "
            f"cut with the best F1 on out-of-fold scores, where {shares}. Set `threshold` for another."
        ]
    return [
        f"No cut meets the aim for {cut.aim}. {quoted(cut.label)} is predicted from a probability of "
        f"{own:.3g}, which comes nearest: there {cut.flagged or 0:.1%} of the rows were flagged, {shares}. "
        "Change the aim, or add columns or rows that bear on the target."
    ]


def has_cuts(model: TablePredictor) -> bool:
    is_pair = model.manifest.task == "classification" and len(model.manifest.classes) == 2
    return is_pair and len(model.svm.model_.sigmoids) > 0


def check_can_cut(manifest: Manifest, has_probabilities: bool) -> None:
    if manifest.task != "classification" or len(manifest.classes) != 2:
        raise Invalid("invalid_request", "`threshold` is for a classifier of two classes. Leave it out.")
    if not has_probabilities:
        raise Invalid(
            "no_probabilities",
            "`threshold` is a probability, and this model has none. Retrain it with `params.probability`.",
        )


def relabelled(manifest: Manifest, outputs: Outputs, threshold: float) -> Outputs:
    check_can_cut(manifest, outputs.probabilities is not None)
    assert outputs.probabilities is not None
    return outputs._replace(predicted=(outputs.probabilities[:, 1] >= threshold).astype(np.intp))
