"""A distant HTTP origin, on loopback: origin.py FOLDER.

It prints its port, then answers each line of input with the requests and bytes of each path since the last line.
"""

import json
import re
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

SECONDS_A_REQUEST = 0.030
BYTES_A_SECOND = 80e6  # on each connection
_BLOCK = 1 << 19


class Origin(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder.resolve()
        self._counting = threading.Lock()
        self._counts = {"requests": Counter(), "bytes": Counter()}

    def count(self, what, name, amount):
        with self._counting:
            self._counts[what][name] += amount

    def take_counts(self):
        with self._counting:
            counts, self._counts = self._counts, {"requests": Counter(), "bytes": Counter()}
        return counts


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # A client may hang up once it has what it needs.
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        name = unquote(urlsplit(self.path).path).lstrip("/")
        self.server.count("requests", name, 1)
        time.sleep(SECONDS_A_REQUEST)
        path = (self.server.folder / name).resolve()
        if not (path.is_relative_to(self.server.folder) and path.is_file()):
            self._send_head(404, 0)
            return
        size = path.stat().st_size
        part = _requested_part(self.headers.get("Range", ""), size)
        if part is None:
            part = range(size)
            self._send_head(200, size)
        elif part:
            self._send_head(206, len(part), f"bytes {part.start}-{part.stop - 1}/{size}")
        else:
            self._send_head(416, 0, f"bytes */{size}")
        if self.command == "GET":
            self._send_paced(name, path, part)

    do_HEAD = do_GET

    def _send_head(self, status, length, content_range=None):
        self.send_response(status)
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Length", str(length))
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()

    def _send_paced(self, name, path, part):
        """A block leaves when its last byte is due. The kernel copies it, which leaves the cores to the client."""
        started = time.perf_counter()
        with path.open("rb") as file:
            for start in part[::_BLOCK]:
                stop = min(start + _BLOCK, part.stop)
                time.sleep(max(0, started + (stop - part.start) / BYTES_A_SECOND - time.perf_counter()))
                self.server.count("bytes", name, stop - start)
                self.connection.sendfile(file, start, stop - start)


def _requested_part(header, size):
    """None for the whole file, which is also what S3 sends when it is asked for several ranges."""
    if match := re.fullmatch(r"bytes=(\d+)-(\d*)", header):
        return range(int(match[1]), min(int(match[2] or size) + 1, size))
    if match := re.fullmatch(r"bytes=-(\d+)", header):
        return range(max(size - int(match[1]), 0), size)
    return None


if __name__ == "__main__":
    origin = Origin(Path(sys.argv[1]))
    threading.Thread(target=origin.serve_forever, daemon=True).start()
    print(origin.server_port, flush=True)
    for _ in sys.stdin:
        print(json.dumps(origin.take_counts()), flush=True)
