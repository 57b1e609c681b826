"""Socket Mode's connections. The coroutines run on the server's loop."""

import asyncio
import itertools
import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSMsgType, web

from tests.support.slack_rules import Json
from tests.support.slack_workspace import Workspace

PATH = "/link/"
_MOST = 10
# Slack gives about ten seconds.
_WARNING = 1.0


@dataclass(eq=False)
class Connection:
    socket: web.WebSocketResponse
    transport: asyncio.Transport
    silent: bool = False
    dismissed: bool = False
    closing: asyncio.Task[None] | None = None

    async def send(self, frame: Json) -> None:
        if not self.silent:
            with suppress(ConnectionError):
                await self.socket.send_json(frame)

    async def close_later(self) -> None:
        await asyncio.sleep(_WARNING)
        if not self.silent:
            await self.socket.close()


class Sockets:
    def __init__(self, server_url: str, receive: Callable[[object], None]) -> None:
        self.open: list[Connection] = []
        self.made = 0
        self._url = f"ws{server_url.removeprefix('http')}{PATH}"
        self._receive = receive
        self._tickets: set[str] = set()
        self._turns = itertools.count()

    def new_url(self) -> str:
        self._tickets.add(ticket := str(uuid.uuid4()))
        return f"{self._url}?ticket={ticket}&app_id={Workspace.app_id}"

    def choose(self, index: int | None) -> Connection | None:
        """Without an index, the next in turn. One that was told to leave serves only while there is no other."""
        connections = list(self.open)
        if index is not None:
            return connections[index] if -len(connections) <= index < len(connections) else None
        live = [one for one in connections if not one.silent]
        live = [one for one in live if not one.dismissed] or live
        return live[next(self._turns) % len(live)] if live else None

    async def serve(self, request: web.BaseRequest) -> web.StreamResponse:
        if (ticket := request.query.get("ticket")) not in self._tickets:
            return web.Response(status=401, text="invalid_ticket")
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse(autoping=False, autoclose=False, compress=False)
        await socket.prepare(request)
        connection = Connection(socket, request.transport)
        if len(self.open) >= _MOST:
            await connection.send(_farewell("too_many_websockets"))
        else:
            self.open.append(connection)
            self.made += 1
            try:
                await self._converse(connection)
            finally:
                self._forget(connection)
        await socket.close()
        return socket

    async def disconnect(self, reason: str) -> None:
        for connection in list(self.open):
            connection.dismissed = True
            await connection.send(_farewell(reason))
            if reason == "warning":
                connection.closing = asyncio.create_task(connection.close_later())

    async def drop(self) -> None:
        for connection in list(self.open):
            connection.transport.abort()
            self._forget(connection)

    async def go_silent(self) -> None:
        for connection in self.open:
            connection.silent = True

    async def _converse(self, connection: Connection) -> None:
        about = {"connection_info": {"app_id": Workspace.app_id}, "debug_info": {"approximate_connection_time": 18_060}}
        await connection.send({"type": "hello", "num_connections": len(self.open), **about})
        async for frame in connection.socket:
            if connection.silent:
                continue
            if frame.type is WSMsgType.PING:
                await connection.socket.pong(frame.data)
            elif frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                self._receive(_decoded(frame.data) if frame.type is WSMsgType.TEXT else None)
        # A close frame goes unanswered too, until the client gives up on the TCP connection.
        while connection.silent and not connection.transport.is_closing():
            await asyncio.sleep(0.01)

    def _forget(self, connection: Connection) -> None:
        self.open = [one for one in self.open if one is not connection]


def _farewell(reason: str) -> Json:
    return {"type": "disconnect", "reason": reason, "debug_info": {"host": "fake"}}


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None
