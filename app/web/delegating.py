"""Answers a request with what a process of the pool writes."""

import asyncio
from collections.abc import AsyncIterable, Callable

from fastapi import Request
from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from app.processes.orders import Order, Receipt
from app.processes.pool import Pool, TaskFolder
from app.web.callers import while_connected
from app.web.files import download_headers


class PoolResponse(FileResponse):
    """Removes the order's files once it has been sent."""

    chunk_size = 1 << 18

    def __init__(self, folder: TaskFolder, receipt: Receipt) -> None:
        headers = {}
        if receipt.filename is not None:
            headers = download_headers(receipt.filename, receipt.warnings) | {"Pnpe-Model-Id": receipt.id}
        super().__init__(folder.output, headers=headers, media_type=receipt.media_type)
        self._folder, self._id = folder, receipt.id

    def created(self, collection: str | None = None) -> "PoolResponse":
        self.status_code = 201
        if collection is not None:
            self.headers["Location"] = f"{collection}/{self._id}"
        return self

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await asyncio.to_thread(self._folder.cleanup)


async def delegate(
    request: Request,
    order: Order,
    chunks: AsyncIterable[bytes] | None = None,
    check: Callable[[bytes], None] | None = None,
) -> PoolResponse:
    """`chunks` become the order's input. `check` sees each as it arrives, and may refuse the request."""
    pool: Pool = request.app.state.runtime.pool
    folder = TaskFolder()
    try:
        if chunks is not None:
            await folder.receive(chunks, check)
        return PoolResponse(folder, await while_connected(request, pool.run(order, folder)))
    except BaseException:
        folder.cleanup()
        raise
