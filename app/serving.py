"""Runs the HTTP application."""

import gc
import socket
from contextlib import suppress

import uvicorn

from app.main import create_app
from app.runtime import Runtime

# Longer than the minute for which proxies keep an idle connection. One that we closed first gives a 502.
_KEEP_ALIVE_SECONDS = 75
_STOPPING_SECONDS = 3  # then the requests that are still at work get a 503


def serve(runtime: Runtime, host: str, port: int) -> None:
    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            await runtime.watcher.close()  # whoever waits gets the job as it stands
            await super().shutdown(sockets)

    config = uvicorn.Config(
        create_app(runtime.settings, runtime),
        host=host,
        port=port,
        log_config=None,
        access_log=False,  # it would hold each query
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_STOPPING_SECONDS,
    )
    gc.freeze()  # or each full collection would stall the requests, to look through the libraries
    with suppress(KeyboardInterrupt):
        Server(config).run()
