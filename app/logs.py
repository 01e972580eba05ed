"""One log for every process, on standard error. A line carries the id of its request or its job."""

import logging
import sys

import structlog
from structlog import processors, stdlib
from structlog.typing import Processor

from app.settings import Settings

_EXTRAS = ("job_id", "model_id", "code", "seconds")


def configure(settings: Settings) -> None:
    on_terminal = sys.stderr.isatty()
    render: list[Processor] = [processors.format_exc_info, processors.JSONRenderer()]
    if settings.log_format == "text" or (settings.log_format == "auto" and on_terminal):
        # Rich's tracebacks would show local variables, and so keys.
        plain = structlog.dev.plain_traceback
        render = [structlog.dev.ConsoleRenderer(colors=on_terminal, exception_formatter=plain)]
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        processors.add_log_level,
        processors.TimeStamper("iso"),
    ]
    structlog.configure(
        processors=[*common, *render],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        stdlib.ProcessorFormatter(
            foreign_pre_chain=[*common, stdlib.add_logger_name, stdlib.ExtraAdder(_EXTRAS)],
            processors=[stdlib.ProcessorFormatter.remove_processors_meta, *render],
        )
    )
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or it would add one of its own
    for name in ("app", "pnpe", "uvicorn"):
        logging.getLogger(name).setLevel(settings.log_level.upper())
