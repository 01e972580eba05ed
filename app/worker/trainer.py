"""The training process. Its orders are job ids."""

from collections.abc import Callable

from app.children import serve


def _train_jobs(next_order: Callable[[], str], answer: Callable[[str], None]) -> None:
    # Imported late, so that the pipe is watched during the seconds that these take.
    from app.db.engine import Database
    from app.settings import Settings
    from app.worker.run import run_job
    from pnpe_core import warm_up

    settings = Settings.model_validate_json(next_order())
    database = Database(settings)
    warm_up()
    answer("ready")
    while True:
        run_job(database, settings, next_order())


if __name__ == "__main__":
    serve(_train_jobs)
