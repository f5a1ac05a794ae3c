import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from amberdex_pipeline.common.cache import Cache
from support import AMBERDEX, build_at, contents, linux_only, program, wait_for, write


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def embedding_workers(node):
    """The processes of a node that have the model's runtime loaded."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(folder.name)) == node.pid and "onnxruntime" in (folder / "maps").read_text():
                found.append(int(folder.name))
    return found


def kill(node):
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(folder.name)) == node.pid:
                os.kill(int(folder.name), signal.SIGKILL)
    node.wait()


@linux_only
def test_two_nodes_give_the_local_index_though_one_dies(tmp_path):
    source = write(tmp_path / "src", {"r.jsonl": [{"text": f"firing log {n}: " + "hot " * 20} for n in range(900)]})
    address = f"127.0.0.2:{free_port()}"
    # For 127.0.0.1 Ray would look for a route outward; other loopback addresses it takes as they are.
    environment = os.environ | {"RAY_ADDRESS": address, "RES_OPTIONS": "attempts:0"}  # and no DNS query
    environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": os.urandom(32).hex()}
    environment |= {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
    common = [program("ray"), "start", "--block", "--num-cpus=1", "--num-gpus=0"]
    common += ["--object-store-memory=200000000", "--disable-usage-stats"]
    # Even with usage statistics off, a head node asks cloud metadata services, unless it finds this file.
    home = write(tmp_path / "home", {"ray_bootstrap_config.yaml": "provider: {type: local}\n"})
    nodes = []

    def start(*flags):
        log = tmp_path / f"node{len(nodes)}.log"
        with log.open("w") as stream:
            options = {"env": environment | {"PYTHONUNBUFFERED": "1", "HOME": str(home)}, "start_new_session": True}
            nodes.append(
                subprocess.Popen(
                    [*common, f"--node-ip-address=127.0.0.{2 + len(nodes)}", *flags],
                    stdout=stream,
                    stderr=stream,
                    **options,
                )
            )
        wait_for(lambda: "Ray runtime started" in log.read_text() or nodes[-1].poll())
        assert nodes[-1].poll() is None, log.read_text()

    with TemporaryDirectory(ignore_cleanup_errors=True) as short_path:  # Ray's sockets need one
        try:
            start("--head", f"--port={address.split(':')[1]}", "--include-dashboard=false", f"--temp-dir={short_path}")
            start(f"--address={address}")
            build = subprocess.Popen([AMBERDEX, "build", source, "--out", "ray", "--executor", "ray"], env=environment)
            wait_for(lambda: embedding_workers(nodes[1]) and Cache.of(tmp_path / "ray").keys("vectors"))
            kill(nodes[1])
            assert not (tmp_path / "ray/manifest.json").exists()
            assert build.wait(180) == 0
        finally:
            for node in nodes:
                kill(node)
    build_at(source, tmp_path / "local", "default")
    assert contents(tmp_path / "ray") == contents(tmp_path / "local")
