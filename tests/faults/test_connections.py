"""Clients of `serve` that send nothing, or half of a request."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from support import fetch, linux_only, notes, wait_for

SERVE = """
import resource, sys, time
from amberdex._serve import routes, server
from amberdex_pipeline.cli import main
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
server.CLIENT_SECONDS = float(sys.argv.pop())
handle = routes.Routes.handle
routes.Routes.handle = lambda self, request: time.sleep(int(request.headers.get("x-delay", 0))) or handle(self, request)
main()
"""
UNFINISHED = [
    b"",
    b"GET /search?query=ki",
    b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n",
    b'POST /search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"query": "kiln"}',
]


@contextlib.contextmanager
def served_with_few_descriptors(log, client_seconds):
    with log.open("w") as stream:
        command = [sys.executable, "-c", SERVE, "serve", "--index", "index", "--port", "0", str(client_seconds)]
        process = subprocess.Popen(command, stderr=stream)
    try:
        yield int(wait_for(lambda: re.search(r"http://[\d.]+:(\d+)", log.read_text()))[1])
    finally:
        process.terminate()
        process.wait(30)


def stalled(stack, port, count):
    clients = [stack.enter_context(socket.create_connection(("127.0.0.1", port), 30)) for _ in range(count)]
    for number, client in enumerate(clients):
        client.sendall(UNFINISHED[number % len(UNFINISHED)])
    return clients


def is_closed(client):
    try:
        return client.recv(1) == b""
    except ConnectionError:
        return True


@linux_only
def test_more_clients_than_descriptors_neither_stop_the_answers_nor_fill_the_log(build, tmp_path):
    build({"r.jsonl": notes(a="kiln")})
    with contextlib.ExitStack() as stack, served_with_few_descriptors(tmp_path / "log", 3600) as port:
        clients = stalled(stack, port, 300)
        status, body = fetch(f"http://127.0.0.1:{port}/search?query=kiln")
        assert (status, body["hits"][0]["id"], is_closed(clients[0])) == (200, "a", True)
        with ThreadPoolExecutor(200) as pool:
            assert {status for status, _ in pool.map(fetch, [f"http://127.0.0.1:{port}/healthz"] * 200)} == {200}
        stalled(stack, port, len(UNFINISHED))  # nor do they keep it from stopping
        assert fetch(f"http://127.0.0.1:{port}/healthz")[0] == 200
    assert [json.loads(line)["status"] for line in (tmp_path / "log").read_text().splitlines()[1:]] == [200] * 202


@linux_only
def test_a_slow_client_is_dropped_and_a_slow_answer_is_not(build, tmp_path):
    build({"r.jsonl": notes(a="kiln")})
    with contextlib.ExitStack() as stack, served_with_few_descriptors(tmp_path / "log", 0.5) as port:
        clients = stalled(stack, port, len(UNFINISHED))
        connection = stack.enter_context(contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)))
        connection.request("HEAD", "/healthz", headers={"x-delay": "1"})
        response = connection.getresponse()
        assert (response.status, response.read()) == (200, b"")
        connection.sock.sendall(UNFINISHED[1])
        assert all(map(is_closed, [*clients, connection.sock]))
    assert len((tmp_path / "log").read_text().splitlines()) == 2
