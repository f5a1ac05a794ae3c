import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex_pipeline.redaction import redact
from support import cli, ids, stored_text, write

# Made up, and put together here so that no scanner takes this file for a leak.
RANDOM = "Zq7xK2mV9pLw4RtY8nBc3HdF6jGs5AeU1oIk"
TOKEN = "gh" + "p_" + RANDOM
KEY_LINES = "-----{} RSA PRIVATE " + "KEY-----"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(
            ("use {} now", prefix + RANDOM)
            for prefix in ("gh" + "p_", "sk" + "-ant-api03-", "sk" + "_live_", "hf" + "_")
        ),
        *(("({})", prefix + RANDOM) for prefix in ("xox" + "b-", "AI" + "za", "gl" + "pat-", "npm" + "_", "sk" + "-")),
        ("id {}", "AK" + "IA" + RANDOM[:16].upper()),
        ("jwt {}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        (KEY_LINES.format("BEGIN") + "\n{}\n" + KEY_LINES.format("END"), RANDOM * 2),
        (KEY_LINES.format("BEGIN") + "\\n{}", RANDOM * 2),
        ("postgres://app:{}@db.example/shop", "s3cr@t"),
        ("redis://:{}@cache.example", "opensesame"),
        ("Authorization: Bearer {}", RANDOM),
        ("DB_PASSWORD={}", "opensesame"),
        *(("DB_PASSWORD={}", value) for value in ("Xk2(9fjQ1z", "Summer.Rain", "abc,Def12345")),
        *(('password = "{}"', value) for value in ("my-S3cr3t-9981", "$uperSecret")),
        ("aws_secret_access_key = {}", f"/{RANDOM}"),
        ("postgres://u:{}@db.example", "ab/cd99xx"),
        ("password: {}", "hunter2"),
        ("password = {}", "opensesame"),
        ("**Password:** {}", "hunter2"),
        ('{{"password": "{}"}}', "correct horse"),
        ('{{\\"api_key\\": \\"{}\\"}}', RANDOM),
        ("aws_secret_access_key = {}", f"{RANDOM}/a+b"),
        ("clientSecret: '{}'", RANDOM),
        ("İİİ token={}&next=1", RANDOM),
    ],
)
def test_a_secret_is_replaced(template, secret):
    text, places = redact(template.format(secret))
    assert secret[-6:] not in text
    assert len(places) == text.count("[REDACTED:") == 1


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-12d3-a456-426614174000",
        'cache_key = "9fceb02d0ae598e95dc970b74767f193"',
        "task-runner-for-the-nightly-reporting-pipeline and disk-0123456789abcdefghijkl",
        'password = os.environ["DB_PASSWORD"]',
        "password: ${DB_PASSWORD}",
        "Forgot your password: click the link",
        "max_tokens = 4096, token = next_token()",
        "https://user@host.example:8443/a:b@c",
        "def login(password: str, token: Token) -> None:",
        "if password == given:",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == (text, [])


def test_a_program_s_variables_are_not_secrets():
    assert redact("connect(password=pw, secret=key2)\npassword = given\n", is_program=True)[1] == []
    assert "hunter" not in redact('open("Server=x;Password=hunter;")', is_program=True)[0]


def test_a_password_in_front_matter_is_redacted(index_of):
    assert "horse" not in index_of({"a.md": '---\npassword: "correcthorse"\n---\nx'}).get("a.md").properties


def test_a_token_reaches_no_table_term_cache_or_log(tmp_path):
    call = {"type": "toolCall", "name": "bash", "arguments": {"command": f"echo\n{TOKEN}"}}
    files = {
        "r.jsonl": [{"id": TOKEN, "text": f"a {TOKEN}", "title": TOKEN, "tags": [TOKEN], "status": TOKEN}],
        "n.md": f"---\nother: {TOKEN}\nupdated: {'x' * 70} {TOKEN}\n---\n# {TOKEN}\n\n#{TOKEN} [[{TOKEN}]]",
        "s.jsonl": [
            {"type": "session", "id": "s", "cwd": "/src"},
            {"type": "session_info", "name": TOKEN},
            {"type": "message", "message": {"role": "assistant", "content": [call]}},
        ],
        f"{TOKEN}.txt": "text",
    }
    write(tmp_path / "src", files)
    write(tmp_path, {"amberdex.toml": '[[sources]]\npath = "src"\ntools = true'})
    result = cli("build", "--format", "json")
    assert result.json["documents"] == 4
    assert {"path": "n.md", "line": 7, "kind": "github-token"} in result.json["redactions"]
    left = (stored_text(tmp_path / ".amberdex") + result.out + result.err).lower()
    assert RANDOM[:12].lower() not in left


def test_hashes_stay_searchable_and_redaction_can_be_turned_off(index_of):
    records = [{"id": "a", "text": f"9fceb02d0ae598e95dc970b74767f19372d61af8 {TOKEN}"}]
    assert ids(index_of(records).search("9fceb02d0ae598e95dc970b74767f19372d61af8")) == ["a"]
    assert TOKEN in index_of(records, redact=False).get("a").text


@given(
    st.lists(st.sampled_from([TOKEN, "\n", " ", "password=", '"', RANDOM, *map(KEY_LINES.format, ("BEGIN", "END"))]))
)
def test_lines_keep_their_numbers_and_no_token_survives(pieces):
    text = redact("".join(pieces))[0]
    assert text.count("\n") == pieces.count("\n")
    assert TOKEN not in text
