"""The training process. It stays loaded, because importing the engine costs more than most fits."""

import gc
import os
from collections.abc import Callable

from app.processes.children import serve

_NICENESS = 5  # predictions come first


def _train_jobs(next_order: Callable[[], str], answer: Callable[[str], None]) -> None:
    gc.disable()  # importing makes no garbage, and looking for it takes a tenth of the time
    # Imported late, so that the pipe is watched during the seconds that these take.
    from app import logs
    from app.db.engine import Database
    from app.settings import Settings
    from app.worker.consumer import Consumer
    from app.worker.run import Runner, share_of
    from app.worker.slot import IDLE, STARTED
    from pnpe_core import warm_up

    settings = Settings.model_validate_json(next_order())
    trainer_id, slots = next_order().split()
    logs.configure(settings)
    database = Database(settings)
    gc.freeze()
    gc.enable()
    warm_up()
    os.nice(_NICENESS)
    runner = Runner(database, share_of(settings, int(slots)), trainer_id, answer)

    def run(job_id: str) -> None:
        try:
            runner.run(job_id)
        finally:
            answer(IDLE)

    Consumer(database, trainer_id, settings.max_attempts).start(run)
    answer(STARTED)
    while True:
        runner.drop(next_order())


if __name__ == "__main__":
    serve(_train_jobs)
