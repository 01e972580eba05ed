"""The auto recipe for novelty: a score that falls with the density, cut where few enough rows are lower.

With a small `nu`, a one-class SVM rests on the outermost rows, and its score can sag between them. With half
the rows as support vectors it does not. So that model is fitted, and only its boundary is moved outwards.
"""

import numpy as np

from pnpe.features.arrays import dense
from pnpe.scoring.predictor import TablePredictor
from pnpe.training.recipes.auto import encoding, layout, rows, wording
from pnpe.training.recipes.auto.base import Attempt, LearningRecipe
from pnpe.training.recipes.base import Fitted
from pnpe_core import OneClassSVM

_NU = 0.5
_GAMMA = 2.0  # over the typical squared distance between two rows
_MOST_SCORED = 10_000


class NoveltyRecipe(LearningRecipe):
    def attempt(self, fit: Attempt, start: TablePredictor | None) -> Fitted:
        share, random = float(self.spec.params.nu or 0), np.random.default_rng(self.spec.seed)
        sample = rows.sample(fit.examples[fit.examples.weighted], fit.limits.rows, self.spec.seed)
        pipeline, weights = encoding.for_novelty(sample.schema, sample.inputs), rows.weights(sample)
        matrix, scored = pipeline.encode(sample.inputs), random.permutation(len(sample))[:_MOST_SCORED]
        svm = OneClassSVM(
            **self.arguments(fit, nu=_NU, gamma=_GAMMA / encoding.typical_square(matrix[scored]))
        )
        if len(sample) > fit.limits.exact and not svm.cell_rows:  # the density is smooth, so a basis suits it
            size = layout.basis_size(fit.limits.exact)
            svm.max_vectors = min(svm.max_vectors or size, layout.LARGEST_GIVEN_BASIS)
        self.solve(fit, svm, matrix, None, weights, sample, start)
        own = np.zeros(len(sample))  # what a row adds to its own score, which a new row lacks
        if (svm.max_vectors or len(sample)) >= len(sample):  # a basis's coefficients are not its rows' own
            own[svm.support_] = dense(svm.dual_coef_)[0]
        scores = svm.decision_function(matrix[scored]) - own[scored]
        cut = np.quantile(scores, share, weights=weights[scored], method="inverted_cdf")
        # A row that resembles none has the score of the intercept, and is novel however many are like that.
        cut = max(cut, svm.intercept_[0] * (1 - 1e-6))
        fit.choices += wording.novelty(pipeline, share)
        return self.finish(fit, svm, pipeline, fit.formulation.manifest | {"nudge": -float(cut)}, sample)
