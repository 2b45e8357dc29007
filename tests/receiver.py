"""A small HTTP server on this machine, which stands in for another system."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.got.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        self.send_response(self.server.answer(self.server.got[-1]))
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.bodies.get(self.path, {})).encode())

    do_GET = do_POST

    def log_message(self, *words):
        pass


class Receiver(ThreadingHTTPServer):
    """It keeps what it ``got``, and answers with the next of ``statuses`` and a path's body."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.got, self.statuses, self.bodies = [], [], {}
        self.headers = {"Location": "/elsewhere"}
        Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def answer(self, request):
        return self.statuses.pop(0) if self.statuses else 200

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
