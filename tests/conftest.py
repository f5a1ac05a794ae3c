import os
import subprocess
import tempfile
import time

os.environ |= {
    "ORT_DISABLE_TELEMETRY": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "RAY_USAGE_STATS_ENABLED": "0",
    "TZ": "UTC",
}
time.tzset()
for name in [name for name in os.environ if name.startswith("AMBERDEX_") and "TESTS" not in name]:
    if name != "AMBERDEX_MODELS":
        del os.environ[name]
# For the fixtures that outlive a test.
_DATA = tempfile.TemporaryDirectory()
os.environ["AMBERDEX_DATA"] = _DATA.name

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

import amberdex  # noqa: E402
from support import ROOT, build_at, program, python, write  # noqa: E402

FIRST_RELEASE = "fb5997e"
SOURCE_ROOTS = ("query", "models", "pipeline")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("AMBERDEX_TESTS_FORBID_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("AMBERDEX_DATA", str(tmp_path_factory.mktemp("data") / "amberdex"))
    monkeypatch.setenv("AMBERDEX_CACHE", str(tmp_path / "downloads"))


@pytest.fixture
def build(tmp_path):
    """Writes files under src/, builds them into index/, and returns the report."""

    def run(files, model="none", **settings):
        return build_at(write(tmp_path / "src", files), tmp_path / "index", model, **settings)

    return run


@pytest.fixture
def index_of(build, tmp_path):
    def run(files, model="none", **settings):
        build(files if isinstance(files, dict) else {"records.jsonl": files}, model, **settings)
        return amberdex.open(tmp_path / "index")

    return run


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The folder of the index of docs/example."""
    from amberdex_pipeline.build.steps import build
    from amberdex_pipeline.config import load

    folder = tmp_path_factory.mktemp("example") / "index"
    build(load(ROOT / "docs/example/amberdex.toml"), folder)
    return folder


@pytest.fixture(scope="session")
def first_release_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-release")
    command = [program("git"), "-C", ROOT, "archive", FIRST_RELEASE, *SOURCE_ROOTS, "tests/project"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {FIRST_RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="session")
def first_release(first_release_files):
    """Runs the first release's command line, after some code of the caller's, and returns what it prints."""
    path = {"PYTHONPATH": os.pathsep.join(str(first_release_files / root) for root in SOURCE_ROOTS)}

    def run(*arguments, before=""):
        return python(f"{before}\nfrom amberdex_pipeline.cli import main\nmain()", *arguments, env=os.environ | path)

    return run


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URL of an empty prefix."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AMBERDEX_REFRESH_SECONDS", "0")
    name = f"bucket-{os.urandom(6).hex()}"
    boto3.session.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}/team/index"
