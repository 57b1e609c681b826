"""Adds the pages and the API to an aiohttp application, whose own routes stay as they are."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus

from aiohttp import web

from firstfault.errors import UsageError
from firstfault.oncall.health import HealthSource
from firstfault.oncall.queries import IncidentQueries
from firstfault.settings import Settings
from firstfault.web import api, pages, report
from firstfault.web.access import Access
from firstfault.web.cache import PassCache
from firstfault.web.nodes import pages as node_pages
from firstfault.web.openapi.document import openapi
from firstfault.web.rendering import page, static_file
from firstfault.web.request import Answer, Download, PageRequest, error_text
from firstfault.web.workloads import api as workload_api
from firstfault.web.workloads import pages as workload_pages
from firstfault.web.workloads.queries import WorkloadQueries
from notify.log_throttle import ThrottledLog
from notify.presenter import Presenter
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

_Handler = Callable[[PageRequest], Answer]
_ROUTES: dict[str, _Handler] = {
    "/": pages.open_incidents,
    "/incidents": pages.history,
    "/incidents.csv": api.csv,
    "/incidents/{id}": pages.incident,
    "/report": report.report,
    "/report.html": report.report_file,
    "/report/incidents": report.figure,
    "/workloads": workload_pages.workloads,
    "/workloads/{namespace}/{kind}/{name}": workload_pages.workload,
    "/nodes": node_pages.nodes,
    "/nodes/{name}": node_pages.node,
    "/api/incidents": api.incidents,
    "/api/incidents/{id}": api.incident,
    "/api/report": api.report,
    "/api/report/incidents": report.figure_as_json,
    "/api/workloads": workload_api.workloads,
    "/api/workloads/{namespace}/{kind}/{name}": workload_api.workload,
    "/api/nodes": node_pages.nodes_as_json,
    "/api/nodes/{name}": node_pages.node_as_json,
    "/api/openapi.json": openapi,
    "/static/{name}": static_file,
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_THREADS = 4


def mount(
    app: web.Application, store: Store, settings: Settings, access: Access, health: HealthSource | None = None
) -> None:
    """Adds the routes at the root and under the path of `web.url`, since only some proxies strip that."""
    site, prefix = _Site(store, settings, access, health), settings.web.prefix
    routes: dict[str, _Handler] = {prefix: pages.open_incidents} if prefix else {}
    for start in (prefix, ""):
        routes |= {start + form: one for path, one in _ROUTES.items() for form in (path, path.rstrip("/") + "/")}
    for path, handler in (routes | {"/{rest:.*}": _nowhere}).items():
        app.router.add_route("*", path, partial(site.answer, handler))
    app.on_response_prepare.append(_add_headers)
    app.on_cleanup.append(site.close)


class _Site:
    def __init__(self, store: Store, settings: Settings, access: Access, health: HealthSource | None) -> None:
        self._settings = settings
        self._access = access
        self._queries = IncidentQueries(store, Presenter(links=settings.links, zone=settings.zone))
        self._workloads = WorkloadQueries(self._queries, settings, health, PassCache())
        self._throttled_log = ThrottledLog(log)
        # Its own, so that slow pages cannot take the threads or the connections that `watch` commits with.
        self._threads = ThreadPoolExecutor(_THREADS, "web")

    async def close(self, _app: web.Application) -> None:
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)

    async def answer(self, handler: _Handler, request: web.Request) -> web.StreamResponse:
        path = request.rel_url.raw_path
        given = {name: request.query.getall(name) for name in set(request.query)}
        visit = PageRequest(
            self._settings, self._queries, self._workloads, path, given, request.match_info, time.time()
        )
        try:
            self._access.check(request)
            if request.method not in ("GET", "HEAD"):
                raise web.HTTPMethodNotAllowed(request.method, ("GET", "HEAD"), text="This is read-only.")
            answer = await asyncio.get_running_loop().run_in_executor(self._threads, handler, visit)
            return await self._send(request, answer) if isinstance(answer, Download) else answer
        except web.HTTPError as error:
            kept = {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
            return _failure(visit, error.status, error.text or "", kept)
        except web.HTTPException:
            raise
        except UsageError as error:
            return _failure(visit, 400, error_text(error))
        except Exception as error:
            return _failure(visit, *self._log_error(error))

    async def _send(self, request: web.Request, download: Download) -> web.StreamResponse:
        def following() -> asyncio.Future[str | None]:
            return asyncio.get_running_loop().run_in_executor(self._threads, next, download.pieces, None)

        piece = await following()
        response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{download.name}"'})
        response.content_type, response.charset = download.content_type, "utf-8"
        try:
            await response.prepare(request)
            while piece is not None and request.method == "GET":
                await response.write(piece.encode(errors="replace"))
                piece = await following()
        except ConnectionError:
            pass
        except Exception as error:
            self._log_error(error)
            if request.transport is not None:
                request.transport.close()  # The status has gone out, and half a file must not pass for the whole.
        return response

    def _log_error(self, error: Exception) -> tuple[int, str]:
        """Logs an error, and returns a status and a sentence that hold none of its details."""
        if isinstance(error, StorageError):
            self._throttled_log.log(logging.ERROR, str(error))
            return 503, "The database cannot be read. The server's log says why."
        problem = f"A bug in firstfault ({type(error).__name__}) keeps a page from being shown. Please report it."
        self._throttled_log.log(logging.ERROR, problem, traceback=True)
        return 500, "This is a bug in firstfault. The server's log has the details."


def _failure(visit: PageRequest, status: int, problem: str, headers: dict[str, str] | None = None) -> web.Response:
    if visit.path.startswith(("/api/", f"{visit.settings.web.prefix}/api/")):
        return web.json_response({"error": problem}, status=status, headers=headers)
    if status in (401, 403, 405):  # Someone who is refused would be refused the style sheet too.
        return web.Response(text=f"{problem}\n", status=status, headers=headers)
    return page(visit, "error.html", status=status, reason=HTTPStatus(status).phrase.capitalize(), problem=problem)


def _nowhere(_visit: PageRequest) -> Answer:
    raise web.HTTPNotFound(text="There is nothing at this address.")


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers["Server"] = "firstfault"
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
