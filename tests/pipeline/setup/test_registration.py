"""A server and the hooks of several events share one file, and leave it as it was."""

import json
from itertools import permutations

import pytest

from amberdex._core.agents.known import Gemini
from amberdex._core.agents.spec import ServerList
from amberdex._core.errors import InvalidRequest
from amberdex_pipeline.project.project import Project
from amberdex_pipeline.setup import jsonc
from amberdex_pipeline.setup.registration import Hooks, Server

LINT = '{"hooks": [{"type": "command", "command": "lint"}]}'
FILES = [
    None,
    '{\n  // Mine.\n  "theme": "dark"\n}\n',
    '{\n  "hooks": {},\n  "mcpServers": {}\n}\n',
    f'{{\n  "hooks": {{\n    "AfterTool": [\n      {LINT}\n    ]\n  }}\n}}\n',
]


@pytest.fixture
def registrations(tmp_path):
    file, project = tmp_path / "agent/settings.json", Project(tmp_path / ".amberdex")
    return [
        Server(file, project, ServerList(file, ("mcpServers",))),
        Hooks(file, project, Gemini(), Gemini().hooks(tmp_path)),
    ]


@pytest.mark.parametrize("text", FILES)
def test_removal_in_any_order_restores_the_file(registrations, tmp_path, text):
    file = registrations[0].file
    if text:
        file.parent.mkdir()
        file.write_text(text)
    for order in permutations(registrations):
        for index in ("old", "new"):
            for registration in registrations:
                registration.added(tmp_path / index, []).save()
        commands = [command for registration in registrations for command in registration.commands()]
        assert [command[-1] for command in commands] == [str(tmp_path / "new")] * 5
        assert jsonc.parse(file.read_text())["hooks"]["AfterTool"][0]["matcher"].startswith("read_file|")
        for registration in order:
            registration.remove()
        assert file.read_text() == text if text else not file.parent.exists()
        assert not registrations[0].project.record.created


def test_an_edit_that_reads_back_wrong_is_refused(registrations, tmp_path):
    server = registrations[0]
    server.added(tmp_path, []).save()
    entry = json.dumps(json.loads(server.file.read_text())["mcpServers"]["amberdex"])
    server.file.write_text(text := f'{{"mcpServers": {{"amberdex": {{"command": "hidden"}}, "amberdex": {entry}}}}}')
    with pytest.raises(InvalidRequest, match="without changing more"):
        server.remove()
    assert server.file.read_text() == text
