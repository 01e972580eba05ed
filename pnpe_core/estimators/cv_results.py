"""A search's candidates in the layout of scikit-learn's `cv_results_`."""

from typing import Any

import numpy as np

from pnpe_core.search.results import Selection


def cv_results(selection: Selection) -> dict[str, Any]:
    """The best candidate first. A fold that gave no score has NaN."""
    candidates = selection.candidates
    results: dict[str, Any] = {}
    for name in ("fit", "score"):
        seconds = [getattr(candidate, f"{name}_seconds") for candidate in candidates]
        results[f"mean_{name}_time"] = np.array([np.mean(each) for each in seconds])
        results[f"std_{name}_time"] = np.array([np.std(each) for each in seconds])
    for name in selection.best:
        values = [candidate.params[name] for candidate in candidates]
        is_mixed = any(isinstance(value, str) for value in values)
        results[f"param_{name}"] = np.ma.masked_array(values, False, object if is_mixed else None)
    results["params"] = [candidate.params for candidate in candidates]
    by_fold = np.full((selection.folds, len(candidates)), np.nan)
    for place, candidate in enumerate(candidates):  # a sample is scored on the last folds only
        by_fold[-len(candidate.scores) :, place] = candidate.scores
    results |= {f"split{number}_test_score": scores for number, scores in enumerate(by_fold)}
    standings = [(candidate.rows, candidate.folds, candidate.score) for candidate in candidates]
    return results | {
        "mean_test_score": np.array([candidate.score for candidate in candidates]),
        "std_test_score": np.array([candidate.spread for candidate in candidates]),
        "rank_test_score": np.array([standings.index(each) + 1 for each in standings], np.int32),
        "n_resources": np.array([candidate.rows for candidate in candidates]),
    }
