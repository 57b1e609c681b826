"""An HTTP server on loopback, with a thread and a loop of its own, that can stop listening and keep its port."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from aiohttp import web

T = TypeVar("T")


class Server:
    def __init__(
        self, handle: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]], tls: ssl.SSLContext | None
    ) -> None:
        self._handle, self._tls = handle, tls
        # Bound but never listening: it keeps the port from other processes while connections are being refused.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self._port = self._reservation.getsockname()[1]
        self.url = f"https://localhost:{self._port}" if tls else f"http://127.0.0.1:{self._port}"
        self._listener: asyncio.Server | None = None
        self._bugs: list[Exception] = []

    def start(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.run(self.listen())

    def stop(self) -> None:
        """Raises what a handler raised, which a client would have taken for an outage."""
        self.run(self._finish())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._reservation.close()
        if self._bugs:
            raise self._bugs[0]

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def listen(self) -> None:
        if self._listener is None:
            # An access log would quote the webhook's URL.
            self._http = web.Server(self._guarded, handler_cancellation=True, access_log=None)
            self._listener = await self._loop.create_server(
                self._http, "127.0.0.1", self._port, ssl=self._tls, reuse_address=True
            )

    async def stop_listening(self) -> None:
        if self._listener is not None:
            self._listener.close()
            self._listener = None
        while transports := [one.transport for one in self._http.connections if one.transport]:
            for transport in transports:
                transport.abort()
            await asyncio.sleep(0.001)

    async def _finish(self) -> None:
        await self.stop_listening()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _guarded(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            # A handshake that was under way can end after the listener has closed.
            return await self._handle(request) if self._listener else hang_up(request)
        except ConnectionError:
            return hang_up(request)
        except web.HTTPException:
            raise
        except Exception as bug:
            self._bugs.append(bug)
            raise


def hang_up(request: web.BaseRequest) -> web.Response:
    """Closes the connection. The response only satisfies aiohttp."""
    if request.transport:
        request.transport.abort()
    return web.Response()
