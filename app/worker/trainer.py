"""The training process. Its standard input brings its settings, then one job id a line."""

import logging
import os
import sys
import threading
from queue import SimpleQueue


def _read_orders(orders: SimpleQueue[str]) -> None:
    for line in sys.stdin:
        orders.put(line.strip())
    # The pipe closes even when the parent is killed outright. Nobody wants this fit any more.
    os._exit(0)


def main() -> None:
    orders: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_read_orders, args=[orders], daemon=True).start()
    logging.basicConfig()

    # Imported late, so that the pipe is watched during the seconds that these take.
    from app.db.engine import Database
    from app.settings import Settings
    from app.worker.run import run_job
    from app.worker.slot import READY
    from pnpe_core import warm_up

    settings = Settings.model_validate_json(orders.get())
    database = Database(settings)
    warm_up()
    print(READY, flush=True)
    while True:
        run_job(database, settings, orders.get())


if __name__ == "__main__":
    try:
        main()
    except Exception:
        logging.exception("The training process failed")
        os._exit(1)  # a normal exit would wait for the lock that the reading thread holds on stdin
