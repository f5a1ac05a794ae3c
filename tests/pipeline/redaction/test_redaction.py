import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex_pipeline.redaction import redact
from amberdex_pipeline.redaction.names import _TRANSLATIONS
from support import cli, ids, stored_text, write

# Made up, and put together here so that no scanner takes this file for a leak.
RANDOM = "Zq7xK2mV9pLw4RtY8nBc3HdF6jGs5AeU1oIk"
TOKEN = "gh" + "p_" + RANDOM
KEY_LINES = "-----{} RSA PRIVATE " + "KEY-----"
PASSWORD = "Zq7xKmVpLwRt"

# In each of these, § stands for the secret. They hold in a program and in any other text.
QUOTED = [
    *(f"SECRET_KEY = {literal}" for literal in ('b"§"', "r'§'", 'rb"§"', 'f"§"', 'L"§"', '@"§"', 'r#"§"#', "`§`")),
    *(f"password = {literal}" for literal in ('"""§"""', "'''§'''", '"""\n    §\n"""', r'"a\"§"')),
    *(f'password = {call}("§")' for call in ("SecretStr", "String::from", "[]byte", "Some", "new String")),
    'api_key: Optional[str] = "§"',
    'password: Annotated[Optional[str], "doc"] | None = "§"',
    'let password: Option<Box<str>> = Some("§");',
    'api_key: str | None = "§"',
    'password: Annotated[str, Field(min_length=8)] = "§"',
    'password: str = Field(default="§")',
    'def connect(host: str, password: str = "§"):',
    'private readonly apiKey?: string | undefined = "§";',
    'const apiKey string = "§"',
    'password := "§"',
    'const API_KEY: &\'static str = "§";',
    'static PASSWORD: &[u8] = b"§";',
    'val password: String? = "§"',
    'let apiKey: String! = "§"',
    'public string Password { get; set; } = "§";',
    'public string ApiKey => "§";',
    'Dim password As String = "§"',
    'const char password[] = "§";',
    'std::string password{"§"};',
    "DECLARE @password varchar(20) = '§'",
    "CREATE USER app WITH PASSWORD '§';",
    'password <- "§"',
    'PASSWORD ||= "§"',
    "'password' => '§',",
    'config["password"] = "§"',
    'source.setPassword("§");',
    'auth: { user: "me", pass: "§" }',
    'dbPass = "§"',
    'TEST_PASS = "§"',
    'ACME_PASS = "§"',
    'pwd = "§"',
    'os.getenv("DB_PASSWORD", "§")',
    'os.environ.get(\n    "API_TOKEN",\n    "§",\n)',
    'password = os.environ.get("PW", "§")',
    'os.getenv("DB_PASSWORD") or "§"',
    'env("SECRET_KEY", default="§")',
    'ENV.fetch("DB_PASSWORD") { "§" }',
    "define('DB_PASSWORD', '§');",
    'connect(process.env.DB_PASSWORD || "§")',
    'const apiKey = process.env["K"] ?? "§";',
    "{ password: options.pw || '§' }",
    'System.getenv("DB_PASSWORD") ?: "§"',
    'env::var("API_KEY").unwrap_or_else(|_| "§".into())',
    'const apiKey =\n  "§";',
    'const apiKey =\r\n  "§";',
    'SECRET_KEY = (\n    "§"\n)',
    'SECRET_KEY = \\\n    "§"',
    '{"password":\n  "§"}',
    '#define WIFI_PASSWORD "§"',
    '#  define API_KEY \\\n  "§"',
    "<password>§</password>",
    '<wsse:Password Type="text">§</wsse:Password>',
    "<apiKey>\n  §\n</apiKey>",
    "<password><![CDATA[§]]></password>",
    '<add key="Smtp:Password" value="§"/>',
    '<entry key="db.password">§</entry>',
    '<property name="password"><value>§</value></property>',
    "<key>ApiKey</key>\n<string>§</string>",
    '- name: DB_PASSWORD\n  value: "§"',
    '{"name": "DB_PASSWORD", "value": "§"}',
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    "db:\n  password: |\n    §\n  port: 1",
    "- api_key: >-\n    §\n    §\n  port: 1",
    "ENV DB_PASSWORD §",
    "ARG API_TOKEN=§",
    "dbPassword=§",
    'open("jdbc:mysql://db/shop?user=me&password=§")',
    "set -gx API_TOKEN §",
    "machine h.example login me password §",
    *(f"run ${{DB_PASSWORD{sign}§}} now" for sign in (":-", ":=", "-", ":")),
    'DB_PASSWORD="${PW:-§}"',
    "smtp://me@example.com:§@host",
    "curl -u admin:§ https://host",
    "curl -s https://host \\\n  --user 'me@example.com:§'",
    "postgres://app:§@${HOST}/shop",
    *(f"Authorization: {scheme}§" for scheme in ("Token ", "ApiKey ", "Bot ", "SSWS ", "Bearer ")),
    'headers["Authorization"] = "token §"',
    'request.Header.Set("Authorization", "Token §")',
]
# In a program these would be expressions.
UNQUOTED = [
    "- name: DB_PASSWORD\n  value: §\n- name: PORT",
    "db:\n  password:\n    §\n  port: 1",
    "  POSTGRES_PASSWORD: §  # local",
    "spring.datasource.password=§",
    "DB_PASSWORD ?= §",
    "smtp_pass = §",
    "mysql --password § shop",
]
ORDINARY = [
    'curl -u "$USER:$API_TOKEN" https://host',
    "curl -u user:password https://host",
    "docker run -u 1000:1000 curl",
    "Reset your password: https://example.com/reset/4f9a1c22b7",
    'reset_password: "/account/reset"',
    'token = "https://oauth2.example.com/v4/token"',
    '"forgot_password": "Forgot your password"',
    '"forgot_password": "Mot de passe oublié"',
    "forgot_password: ¿Olvidaste tu contraseña?",
    '"newPassword": "New password"',
    '"showPassword": "Show"',
    *(
        f'"password": "{label}"'
        for label in ("Contraseña", "Пароль", "パスワードを入力", "Must be at least 8 characters")
    ),
    "password: Passwort",
    '<string name="password">Enter a password</string>',
    '<label for="password">Access code</label>',
    'ask("Password:", "login")',
    'getpass("Password: "); print("done")',
    'type = hidden ? "password" : "text"',
    'fields = ("password", "username")',
    'Type your password or "quit".',
    'RESET_PASSWORD = "reset-password"',
    'CLIENT_SECRET = "client_secret"',
    """set_password = 'ALTER USER %(user)s IDENTIFIED BY "%(password)s"'""",
    'render_pass = "shadow map"',
    'firstPass = "collect2"',
    'bypass = "cache-v2"',
    'pass: "all good"',
    "first_pass: 0.93",
    "review_pass: 12/15",
    "weak_password: 12.5%",
    'outline_pass = "soft edges"',
    "smoke_pass: failed",
    '$options[CURLOPT_USERPWD] = "$user[0]:$user[1]";',
    'encryption_key = "arn:aws:kms:eu-west-1:123456789012:alias/s3"',
    "Password: changed.",
    "PWD=/home/me/src2",
    'def f(password: str, name="robert"):',
    "password: Optional[str] = None",
    "password: SecretStr",
    "password: String?",
    "password = new_password",
    "password = await ask()",
    'password = input("Access code")',
    'PASSWORD=os.environ["PW"]',
    "Login(Password=self.password)",
    'os.getenv("DB_PASSWORD", "")',
    'if not password:\n    """Nothing2check."""',
    'password:\n  "type": "string"',
    "password:\n  type: string",
    "password:\n  - minimum",
    "password: |\nother: thing",
    'DB_PASSWORD=\n"other"',
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-secret\n      key: password",
    "password: !Ref DatabaseSecret",
    "<password>${env.PASSWORD}</password>",
    "login <user> <password> and then </done>",
    "ENV DB_PASSWORD $DB_PASSWORD",
    "ARG DB_PASSWORD\nRUN make",
    "${DB_PASSWORD:?must-be-set} ${DB_PASSWORD:-$OTHER} ${TOKEN:0:12345678}",
    "#define MAX_PASSWORD 1024",
    "Use the --password option.",
    "git+ssh://git@host.example:team/repo.git@main",
    "http://localhost:3000?email=me@example.com",
    "Authorization: Token <token>, Authorization: Bearer YOUR_ACCESS_TOKEN",
    "authorization: OAuth2PasswordBearer",
    "Basic authentication and basic configuration",
]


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
        ("DB_PASSWORD={}", "123456"),
        ("password: {}", "opensesame"),
        ('password = "{}"', "whoami?"),
        ("Which login? password: {}", "hunter2"),
        ("Authorization: {}", RANDOM),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("slack {}", "xox" + "b-" + RANDOM[:10]),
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


@pytest.mark.parametrize(
    ("template", "is_program"),
    [*((template, False) for template in QUOTED + UNQUOTED), *((template, True) for template in QUOTED)],
)
def test_an_assigned_secret_goes_and_what_surrounds_it_stays(template, is_program):
    text, places = redact(template.replace("§", PASSWORD), is_program=is_program)
    before, *_, after = template.split("§")
    assert PASSWORD[-6:] not in text
    assert text.startswith(before.removesuffix('a\\"') + "[REDACTED:")
    assert text.endswith(after)
    assert text.count("\n") == template.count("\n")
    assert [line for line, _ in places] == [before.count("\n")]
    assert redact(text, is_program=is_program) == (text, [])


@pytest.mark.parametrize("is_program", [False, True])
@pytest.mark.parametrize("text", ORDINARY)
def test_what_only_mentions_a_secret_stays(text, is_program):
    assert redact(text, is_program=is_program) == (text, [])


@pytest.mark.parametrize("template", ["DB_PASSWORD={}", "password: {}", 'password = "{}"'])
@pytest.mark.parametrize("secret", ["MyPassword!", "MyPassword", "mypassword", "Password123", "super-secret-password"])
def test_a_password_may_contain_the_word(template, secret):
    assert redact(template.format(secret))[0] == template.format("[REDACTED:password]")


def test_each_type_of_file_is_read_by_its_own_rules(tmp_path):
    files = {
        "settings.py": 'password = givenbycaller\nkey = os.getenv("DB_PASSWORD", "opensesame")\n',
        "wifi.h": '#define MAX_PASSWORD 1024\n#define WIFI_PASSWORD "opensesame"\n',
        "form.ts": 'const field = { name: "password", value: typedbyuser };\nconst password =\n  "opensesame";\n',
        "pod.yaml": "env:\n- name: DB_PASSWORD\n  value: opensesame\nfirst_pass: 0.93\n",
        "pom.xml": "<server>\n<password>opensesame</password>\n</server>\n",
        "Dockerfile": "FROM scratch\nENV DB_PASSWORD opensesame\n",
        "run.sh": "connect ${DB_PASSWORD:-opensesame}\n",
        "app.properties": "db.password=opensesame\n",
        "labels.js": 'export default { forgot_password: "Forgot your password" };\n',
    }
    result = cli(
        "build", write(tmp_path / "src", files), "--model", "none", "--out", tmp_path / "out", "--format", "json"
    )
    assert {(found["path"], found["line"]) for found in result.json["redactions"]} == {
        (name, text[: text.index("opensesame")].count("\n") + 1) for name, text in files.items() if "opensesame" in text
    }
    stored = stored_text(tmp_path / "out")
    assert "opensesam" not in stored
    assert all(kept in stored for kept in ("givenbycaller", "typedbyuser", "0.93", "Forgot your password"))


@pytest.mark.parametrize("template", ["{}: §", "db{}=§", "é—{}：“§”", "数据库_{} = '§'"])
def test_every_translated_name_is_found_whatever_stands_beside_it(template):
    for name in ",".join(_TRANSLATIONS.values()).split(","):
        assert RANDOM not in redact(template.format(name).replace("§", RANDOM))[0], name


@pytest.mark.parametrize(
    "clause", ["IDENTIFIED BY", "identified with sha256_password by", "ROLE ann LOGIN PASSWORD", "role ann password"]
)
def test_a_password_in_sql_is_replaced(clause):
    assert "opensesame" not in redact(f"create {clause} 'opensesame';")[0]


def test_a_program_s_variables_are_not_secrets():
    assert redact("connect(password=pw, secret=key2)\npassword = given\n", is_program=True)[1] == []
    assert redact("X25519PrivateKey = backend.X25519PrivateKey", is_program=True)[1] == []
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


FRAGMENTS = [
    *("password", "pass", "API_KEY", "--token", "secret", "pwd", "name: ", "value: ", "ENV ", "#define ", "getenv("),
    *("Authorization: ", "Basic ", "://", "\n", "\r\n", "  ", '"""', "${", ":-", "</", "é", PASSWORD, RANDOM),
    *" \"'`\\:=|<>(){},@-.",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join), st.booleans())
def test_each_place_is_the_line_of_its_mark(original, is_program):
    text, places = redact(original, is_program=is_program)
    lines = text.split("\n")
    assert len(lines) == original.count("\n") + 1
    assert len(places) == text.count("[REDACTED:")
    assert all(f"[REDACTED:{kind}]" in lines[line] for line, kind in places)
