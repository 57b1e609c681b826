"""Counts the requests to a heartbeat URL."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Heartbeats:
    def __init__(self):
        self.count, self.status = 0, 200
        beats = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                beats.count += 1
                self.send_response(beats.status)
                self.end_headers()

            do_POST = do_GET

            def log_message(self, *_arguments):
                """The default would print the URL."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/ping/secret"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_exception):
        self._server.shutdown()
        self._server.server_close()
