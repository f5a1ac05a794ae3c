"""What stands in <private> tags reaches no index, and talk about the tag loses nothing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import amberdex
from amberdex_pipeline.formats.transcripts.failures import error_lines, short_command
from amberdex_pipeline.redaction.private_text import without_private
from support import cli, everything, git, ids, jsonl, repository, stored_text, write
from transcripts import claude

MENTIONS = [
    "Wrap it in `<private>` and `</private>`. More.",
    "Write `<private>your text</private>` for that.",
    "Use <private>…</private> or <private>...</private> here.",
    "Put it between <private> and </private> tags.",
    "The <private> tag opens it, and the </private> tag closes it.",
    "<private> tags are left out. More.",
    "Does it support <private>? More.",
    "Text in <private> stays out.",
    'if "<private>" in text and text.endswith("</private>"): pass',
    r"re.sub(r'<private>[\s\S]*?</private>', '', text)",
    "```\n<private>\n```\nMore.",
    "connect <private> failed\nuser=<private> gone",
    "class A <<private>> and <privateKey>x</privateKey>",
]


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("a <private>x</private> b <PRIVATE >y\nz</Private> c", "a  b  c"),
        ("a <private>x <private>y</private> z</private> b", "a  b"),
        ("a <private>x <private>y</private> z", "a "),
        ("a\n<private>\nx", "a\n"),
        ("my salary: <private> 90k", "my salary: "),
        ('a <private reason="pay">x</private>', "a "),
        ('say "<private>"x" y</private>"', 'say ""'),
        ("The <private> tag: <private>x</private> b", "The <private> tag:  b"),
        ("```\nHOST=<private>x</private>\n```", "```\nHOST=\n```"),
        ("a <private>x\n```\ny</private> b", "a  b"),
        *((text, text) for text in MENTIONS),
    ],
)
def test_what_is_left(text, public):
    assert without_private(text) == public


PUBLIC = st.sampled_from(["kiln ", "\n", "# glaze\n"])
PRIVATE = st.recursive(
    st.sampled_from(["zebra", "zebra\n\nzebra"]).map("<private>{}</private>".format),
    lambda inner: st.lists(inner | PUBLIC, max_size=3).map(lambda parts: f"<Private>zebra {''.join(parts)}</PRIVATE>"),
)


@given(st.lists(PUBLIC | PRIVATE))
def test_only_the_line_breaks_of_private_parts_stay(parts):
    expected = "".join("\n" * part.count("\n") if "zebra" in part else part for part in parts)
    assert without_private("".join(parts), keeping_lines=True) == expected


@pytest.mark.parametrize("redact", [True, False])
def test_nothing_of_it_is_stored(index_of, tmp_path, redact):
    hidden = "<private>zebra, zebra</private>"
    files = {
        "n.md": f"---\nowner: {hidden}\n---\n<private>\n# zebra\n#zebra [[zebra]] zebra.py\n</private>\n\nkiln glaze\n",
        "all.md": f"---\ntitle: Gone\n---\n{hidden}\n",
        "all.txt": hidden,
        "n.txt": f"{hidden}\ncone",
        "r.jsonl": [
            {"id": "r", "text": f"a {hidden}", "title": f"b {hidden}", "tags": f"c, {hidden}", "owner": hidden},
            {"id": "gone", "text": hidden, "title": hidden},
        ],
        "s.jsonl": [
            claude("1", "user", hidden),
            claude("2", "user", f"fire the kiln {hidden}"),
            claude("3", "assistant", "done <private>zebra"),
            {"type": "ai-title", "aiTitle": "Zebra firing", "sessionId": "s"},
        ],
    }
    index = index_of(files, redact=redact)
    assert {document.id for document in everything(index)} == {"n.md", "n.txt", "r", "s:2", "s:3"}
    assert "zebra" not in stored_text(tmp_path / "index").lower()
    note = index.get("n.md", all_scopes=True)
    assert note.start_line + note.text.partition("kiln")[0].count("\n") == 9


def test_a_later_title_is_kept_unless_it_retells_it(tmp_path):
    lines = [claude("1", "user", "fire the kiln <private>for Zebra</private>"), claude("2", "assistant", "done")]
    cli("build", write(tmp_path / "src", {"s.jsonl": lines}), "--model", "none", "--out", tmp_path / "out")
    for title, is_kept in (("Kiln schedule", True), ("Zebra order", False)):
        lines.append({"type": "ai-title", "aiTitle": title, "sessionId": "s"})
        write(tmp_path / "src", {"s.jsonl": jsonl(lines)})
        assert cli("refresh", "--index", tmp_path / "out").status == 0
        assert (title in stored_text(tmp_path / "out")) == is_kept


def test_a_commit_s_message(tmp_path):
    folder = repository(tmp_path / "shop", {"a.py": "a = 1"})
    for message in ("<private>zebra</private>", "Fire <private>zebra\n\nzebra</private> sooner"):
        git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    cli("build", folder, "--commits", "--model", "none", "--out", tmp_path / "out")
    commits = [d.text for d in everything(amberdex.open(tmp_path / "out")) if d.kind == "commit"]
    assert sorted(commits) == ["Fire  sooner", "Start"]
    assert "zebra" not in stored_text(tmp_path / "out")


def test_a_failed_command_is_shortened_without_it():
    assert short_command(f"send in <private> {'zebra ' * 40}</private> now") == "send in  now"
    assert error_lines("<private>\nerror: zebra\n</private>\nerror: kiln") == "error: kiln"


def test_source_code_is_whole(index_of):
    files = {"pom.xml": "<repo><private>true</private></repo>\n", "a.py": "# <private>x\nkiln = 1\n"}
    index = index_of(files)
    assert {document.id: document.text for document in everything(index)} == files
    assert ids(index.search("kiln")) == ["a.py"]
