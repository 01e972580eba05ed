"""The limit on the work of explaining rows, which is that of predicting thousands."""

from app.predictions.cache import Loaded
from app.settings import Settings
from pnpe.errors import TooLarge
from pnpe.scoring.options import PredictionOptions

# Larger bodies take turns in one process, where others' predictions would wait.
SHARE_FOR_ROWS = 0.1


def checked_seconds(
    loaded: Loaded, asked: PredictionOptions, rows: int, settings: Settings, share: float = 1
) -> float:
    """About how long the explanations will take, if that is within the `share` of the limit."""
    if asked.explain is None:
        return 0.0
    each, limit = loaded.model.seconds_to_explain(asked.explain), share * settings.max_explain_seconds
    if rows > (most := max(int(limit / each), 1)):
        raise TooLarge(
            "too_large",
            f"With `explain`, this model takes up to {most:,} rows at once, but there are {rows:,}. "
            f"Send them in parts{' or as a file' * (share < 1)}, or raise PNPE_MAX_EXPLAIN_SECONDS.",
        )
    return rows * each
