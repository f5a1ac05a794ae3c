"""A folder served over HTTPS on loopback, by a server that can be told to misbehave."""

import contextlib
import datetime
import ipaddress
import re
import ssl
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=loopback")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path[1:])
        path = Path(self.translate_path(self.path))
        if self.server.broken in self.path:
            return self.send_error(503)
        if not path.is_file():
            return self.send_error(404)
        status, content = 200, path.read_bytes()
        if self.server.has_ranges and (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")):
            start, stop = int(wanted[1]), int(wanted[2]) + 1
            status, content = 206, content[start:stop]
            self.server.ranges.append((path.name, start, stop))
        return self.server.answer(self, status, content)

    def send(self, status, content, headers=None):
        """With its true length, unless headers are given."""
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} if headers is None else headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):  # a reader hangs up on a whole file when it wanted a range
        pass


@contextlib.contextmanager
def https_origin(folder, monkeypatch):
    """A path that contains the server's `broken` gets 503. Its `answer` sends what was found."""
    server = Server(("127.0.0.1", 0), partial(Handler, directory=folder))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(self_signed(folder.parent / "tls.pem"))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url, server.requests, server.broken = f"https://127.0.0.1:{server.server_port}", [], "nothing"
    server.has_ranges, server.ranges, server.answer = True, [], Handler.send
    monkeypatch.setenv("SSL_CERT_FILE", str(folder.parent / "tls.pem"))
    monkeypatch.setenv("AMBERDEX_REFRESH_SECONDS", "0")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
