"""The parameters that several estimators take. Dataclasses write the constructors that scikit-learn reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

from sklearn.base import BaseEstimator

from pnpe_core.kernels.functions import KERNELS, Kernel
from pnpe_core.settings import PreExtraction


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters(BaseEstimator):
    """The parameters are scikit-learn's, with these differences.

    Parameters
    ----------
    kernel : Also "laplacian", exp(-gamma * sum(abs(x - z))), and "tanimoto", x.z / (x.x + z.z - x.z).
        Or a `Composite`.
    tol : The relative duality gap at which to stop.
    pre_extraction : "full" (samples and SMO steps, then Newton), "sample" (no SMO steps) or "none".
    huber : A fixed width over which to smooth the loss. None solves the true problem.
    max_vectors : The most vectors in the model. With fewer than the rows, it is optimal over a basis of that
        many. With `cell_rows`, it is the total over the cells.
    cell_rows : Split the rows into cells of about this many neighbours, each with its own model.
    memory_mb : The working memory of a fit. None is 2048, or a quarter of the container's memory if less.
    max_seconds : A time budget. The model that is returned then says how far it got.
    n_jobs : Threads. None is all that the process has.
    random_state : Seeds the samples and the folds. None is a fixed seed.
    shrinking, cache_size, verbose, max_iter : Accepted and ignored.
    """

    kernel: str | Kernel | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool = False
    max_iter: int = -1
    random_state: Any = None
    pre_extraction: PreExtraction = "full"
    huber: float | None = None
    max_vectors: int | None = None
    cell_rows: int | None = None
    memory_mb: float | None = None
    max_seconds: float | None = None
    n_jobs: int | None = None

    def _unfitted(self) -> Self:
        """A twin to fit in this one's place, so that a fit that raises changes nothing."""
        twin = type(self).__new__(type(self))
        twin.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        return twin

    def _become(self, twin: Self) -> Self:
        self.__dict__ = twin.__dict__
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        kind = KERNELS.get(str(self.kernel))  # tags are read before the parameters are checked
        tags.input_tags.pairwise = kind is not None and kind.is_pairwise
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class ClassParameters:
    """Those of classifiers. Setting `decision` or `threshold` turns `probability` on.

    Parameters
    ----------
    decision : Labels follow the "score", or the "probability": the likeliest class.
    threshold : With two classes, predict `positive_class` where its probability is at least this.
    positive_class : The class that `threshold` is about. None is `classes_[1]`.
    break_ties : Accepted and ignored. The scores always settle a tied vote.
    """

    class_weight: dict[Any, float] | str | None = None
    probability: bool = False
    decision: Literal["score", "probability"] = "score"
    threshold: float | None = None
    positive_class: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False


def gives_probabilities(estimator: Any) -> bool:
    if not (estimator.probability or estimator.decision == "probability" or estimator.threshold is not None):
        raise AttributeError("Probabilities need probability=True.")
    return True
