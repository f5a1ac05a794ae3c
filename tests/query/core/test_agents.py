"""What follows from the agents' specs."""

import subprocess
import sys

import pytest

from amberdex._core.agents.known import AGENTS_BY_NAME
from amberdex_pipeline.config import FORMATS
from amberdex_pipeline.formats import READERS
from support import cli, repository, scratch_home


def test_every_format_that_a_config_can_name_has_a_reader():
    assert set(AGENTS_BY_NAME) < set(FORMATS) - {"auto"} == set(READERS) - {"kept"}


@pytest.mark.parametrize("name", AGENTS_BY_NAME)
def test_setup_takes_each_agent_by_its_name(tmp_path, monkeypatch, name):
    home = scratch_home(tmp_path, monkeypatch)
    monkeypatch.chdir(repository(home / "shop", {"amberdex.toml": 'model = "none"\n'}))
    lines = cli("setup", "--agent", name, "--dry-run").out.splitlines()
    assert [each.name for each in AGENTS_BY_NAME.values() if f"{each.title}:" in lines] == [name]


def test_the_specs_import_nothing_but_paths_json_and_types():
    program = (
        "import sys, json, pathlib, typing, amberdex._core; before = set(sys.modules); "
        "import amberdex._core.agents.known; print(*set(sys.modules) - before)"
    )
    added = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in added if not name.startswith(("amberdex._core.agents", "collections"))] == []
