"""All the way: build, gate, publish to S3, and the bundled function under the real runtime client."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

from support import ROOT, cli, contents, linux_only, mcp_event, url_event, write

# What AWS's Python runtime provides.
RUNTIME = "awslambdaric simplejson snapshot-restore-py boto3 botocore s3transfer jmespath python-dateutil six urllib3"


def runtime_folder(folder):
    folder.mkdir()
    for distribution in (d for name in RUNTIME.split() for d in metadata.distributions(name=name)):
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (folder / name).exists():
                (folder / name).symlink_to(distribution.locate_file(name))
    return folder


@contextmanager
def function(task, environment):
    events, results = queue.Queue(), queue.Queue()

    class RuntimeApi(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.reply(200, json.dumps(events.get()).encode())

        def do_POST(self):
            results.put((self.path, json.loads(self.rfile.read(int(self.headers["content-length"])))))
            self.reply(202, b"{}")

        def reply(self, status, body):
            self.send_response(status)
            self.send_header("Lambda-Runtime-Aws-Request-Id", "1")
            self.send_header("Lambda-Runtime-Deadline-Ms", str(int(time.time() + 60) * 1000))
            self.send_header("Lambda-Runtime-Invoked-Function-Arn", "arn")
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def invoke(event):
        events.put(event)
        path, result = results.get(timeout=120)
        assert path.endswith("/response"), result
        return result["statusCode"], json.loads(result["body"])

    server = ThreadingHTTPServer(("127.0.0.1", 0), RuntimeApi)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = environment | {"AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{server.server_port}"}
    command = [sys.executable, "-S", "-m", "awslambdaric", "amberdex.aws_lambda.handler"]
    # Root ignores permissions, unless it gives that power up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    process = subprocess.Popen([*prefix, *command], cwd=task, env=environment)
    try:
        yield invoke
    finally:
        process.kill()
        process.wait()
        server.shutdown()


@linux_only
def test_from_a_repository_to_a_warm_function(bucket, tmp_path):
    def release():
        assert cli("build", "--strict").status == 0
        assert cli("eval", ROOT / "docs/example-queries.jsonl", "--gate", "--threshold", "top1=1").status == 0
        return cli("publish", bucket, "--format", "json").json["build_id"]

    shutil.copytree(ROOT / "docs/example", tmp_path, dirs_exist_ok=True)
    first, key = release(), cli("key", "--scope", "project:shop", "--format", "json").json
    assert cli("bundle", "--out", "function.zip").status == 0
    task = tmp_path / "task"
    with zipfile.ZipFile("function.zip") as archive:
        assert sum(entry.file_size for entry in archive.infolist()) < 262_144_000
        assert [name for name in archive.namelist() if "duckdb" in name] == []
        assert not any(name.startswith(("pyarrow", "amberdex_", "boto")) for name in archive.namelist())
        archive.extractall(task)
    for path in (task, *task.rglob("*")):
        path.chmod(0o555)
    before = set(task.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_") or name == "PATH"} | {
        "PYTHONPATH": f"{task}:{runtime_folder(tmp_path / 'runtime')}",
        "TMPDIR": str(write(tmp_path / "tmp", {})),
        "AMBERDEX_INDEX": bucket,
        "AMBERDEX_KEYS": json.dumps([key["entry"]]),
        "AMBERDEX_REFRESH_SECONDS": "0",
    }
    with function(task, environment) as invoke:
        assert invoke(url_event("/search", {"query": "x"}))[0] == 401
        status, found = invoke(url_event("/search", {"query": "undo a bad release"}, key["token"]))
        assert (status, found["mode"], found["build_id"], found["hits"][0]["id"]) == (
            200,
            "hybrid",
            first,
            "notes/releasing.md",
        )
        for _ in range(2):
            result = invoke(mcp_event("search", {"query": "undo a bad release"}, key["token"], structured=True))[1][
                "result"
            ]
            assert result["structuredContent"] == found

        write(tmp_path, {"shop/kiln.md": "# Kiln\nThe kiln cools overnight."})
        second = release()
        found = invoke(url_event("/search", {"query": "kiln"}, key["token"]))[1]
        assert (found["build_id"], found["hits"][0]["id"], found["warnings"]) == (second, "kiln.md", [])
    assert set(task.rglob("*")) == before


@linux_only
def test_a_bundle_that_cannot_fit_fails_clearly(example, tmp_path):
    result = cli("bundle", "--index", example, "--max-bytes", 100_000_000)
    assert (result.status, "over the limit of 100,000,000" in result.err, contents(tmp_path)) == (2, True, {})
