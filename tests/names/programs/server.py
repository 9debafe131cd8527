"""Serves the current folder on a free loopback port, which it writes to the file 'port'."""

from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        with open("requests", "a", encoding="utf-8") as log:
            print(self.path, file=log)

    def log_message(self, format: str, *args: object) -> None:
        pass


server = HTTPServer(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port), encoding="utf-8")
print(flush=True)
server.serve_forever()
