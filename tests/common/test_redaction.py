import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcptray.common.masking.redaction import (
    is_secret_name,
    redact,
    redact_args,
    redact_data,
    secret_arguments,
    secret_values,
)

FILLER = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
PREFIXES = (
    *("sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "rk_test_", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-"),
    *(
        "AIza",
        "ya29.",
        "hf_",
        "npm_",
        "ntn_",
        "gsk_",
        "lin_api_",
        "tvly-",
        "LTAI",
        "AKID",
        "eyJhbGciOiJI.eyJzdWIiOiIx.",
    ),
)


@pytest.mark.parametrize("token", [*(prefix + FILLER for prefix in PREFIXES), "AKIA" + "Q7" * 8, "sk-" + "abcdef" * 5])
def test_a_token_is_hidden_wherever_it_stands(token):
    for template in ("{}", "using {} now", "使用{}连接", '"a\\n{}"', "?t%3D{}&x", "İİ [{}]"):
        assert redact(template.format(token)) == template.format("***")


@pytest.mark.parametrize(
    "template",
    [
        "password={}", "DB_PASSWORD = {}", "password: {}", "MYSQL_PWD={}", "Server=x;Pwd={};Uid=me", "密码：{}，已连接",
        "GITHUB_TOKEN={} node", "apiKey: '{}',", "{{'client_secret': '{}'}}", '{{"accessToken":"{}","a":1}}',
        '"{{\\"password\\": \\"{}\\"}}"', "x-api-key: {}", "API key: {}", "AWS_SECRET_ACCESS_KEY={}", "OPENAI_KEY={}",
        "run --api-key {} --port 1", "run --token={}", "Authorization: Bearer {}", '"Authorization": "Basic {}"',
        "authorization: token {}", "sent bearer {}", "mysql://root:{}@db:3306/x", "redis://:{}@cache",
        "GET /v1?key={}&q=1", "?access_token={}&x=1", "?sig={}", "Cookie: {}=1", "IDENTIFIED BY '{}'", "İ password={}",
    ],
)  # fmt: skip
def test_a_labelled_value_is_hidden(template):
    redacted = redact(template.format("Zx9-hunter2-value"))
    assert "hunter2" not in redacted
    assert redacted.startswith(template.format("\0").partition("\0")[0].removesuffix("Basic "))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('password="two words" next', 'password="***" next'),
        ('{"password": "a\\"b", "user": "me"}', '{"password": "***", "user": "me"}'),
        ("postgres://me:p@ss@host/db", "postgres://me:***@host/db"),
        ("password: swordfish", "password: ***"),
        ("password=a,b(c)d next", "password=*** next"),
        (f"-----BEGIN PRIVATE KEY-----\n{FILLER}\n{FILLER}\n-----END PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----\n***-----END PRIVATE KEY-----"),  # noqa: E501
    ],
)  # fmt: skip
def test_the_whole_value_goes_and_nothing_else(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: Unexpected token: }", "Unexpected token '<' in JSON", "Invalid token: expired",
        "max_tokens=4096 tokens: 12 tokenizer=cl100k", '{"progressToken": "abc-123", "nextPageToken": "xyz-1"}',
        '"token_type": "Bearer"', "Access denied for user 'me' (using password: YES)", "password: required",
        '{"password": {"type": "string"}, "token": null, "secret": true}', '{"key": "name", "primary_key": "id"}',
        "PWD=/home/me", "TOKEN_FILE=/run/secrets/token", "Missing API key: set NOTES_API_KEY first",
        "token=${env:TOKEN}", '"API_KEY": "<YOUR_KEY>"', "Authorization: Bearer ${TOKEN}",
        "Bearer authentication failed",
        '"Authorization": "Bearer ${env:TOKEN}"', "task-management-service-2024", "pip install sk-learn-extras-package",
        "https://example.com:8080/users/@me", "http://localhost:3000?to=a@b.c", "git@github.com:a/b.git",
        "tests passed: 12, bypass=1, author=Ann, keyboard: us, monkey=1", "KeyError: 'name'", "if token == other:",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b", "npm_config_registry_for_this_long_project_name",
        "--token-file ./token.txt --no-auth serve", "the password is wrong", "secrets: 3 loaded",
    ],
)  # fmt: skip
def test_harmless_text_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize("secret", ['p@ss "w/ord" & <more>', "口令-пароль\\1"])
def test_a_known_secret_is_hidden_in_every_spelling(secret):
    once = json.dumps(secret)[1:-1]
    for form in (secret, once, json.dumps(once)[1:-1], quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1]):
        assert redact(f"got {form}.", [secret]) == "got ***."


def test_known_secrets_that_overlap_or_have_a_scheme_are_hidden_whole():
    assert redact("abcdefgh", ["abcde", "defgh"]) == "***"
    assert redact("got opaque-value", ["Bearer opaque-value"]) == "got ***"


def test_values_that_would_shred_ordinary_text_are_not_secrets():
    assert redact("1 is true in ${HOME}", ["", "1", "true", "${HOME}"]) == "1 is true in ${HOME}"


@given(st.text(), st.text(st.characters(categories=["L", "N"]), min_size=12), st.text())
def test_a_known_secret_never_survives(before, secret, after):
    assert secret not in redact(before + secret + after, [secret])


PIECES = ["password", "token", "=", ": ", '"', "'", "\\", "\n", " ", "x1y2z3", "Bearer ", "://a:", "@", "cookie: a="]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["note", "password"]))
def test_json_is_still_json(text, name):
    assert list(json.loads(redact(json.dumps({name: text, "n": 1})))) == [name, "n"]


@pytest.mark.parametrize(
    "piece", ["a", "token", "token=", "password='", "eyJ", "_eyJabcdefgh", "://a:", "sk-", "bearer ", "\\", "key-", " "]
)
def test_repetitive_text_is_no_trap(piece):
    """A pattern that backtracked would take hours over this, and the test would time out."""
    assert redact("token @ " + piece * (200_000 // len(piece)) + " password=hunter2")[-7:] != "hunter2"


@pytest.mark.parametrize(
    "name",
    ["GITHUB_PERSONAL_ACCESS_TOKEN", "apiKey", "X-API-Key", "--password", "PGPASSWORD", "Authorization", "DB_PASS"],
)
def test_secret_names(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name", ["PATH", "PWD", "OLDPWD", "SSH_AUTH_SOCK", "MAX_TOKENS", "TOKEN_URL", "AUTHOR", "MONKEY"]
)
def test_ordinary_names(name):
    assert not is_secret_name(name)


def test_commands_and_data():
    args = ["--token", "first", "--api-key=second", "--no-auth", "serve", "--port", "80"]
    assert redact_args(args) == ["--token", "***", "--api-key=***", "--no-auth", "serve", "--port", "80"]
    assert secret_arguments(args) == ["first", "second"]
    assert secret_values({"A_TOKEN": "x", "HOME": "y"}, {"Cookie": "z"}) == ["x", "z"]
    data = {"env": {"A_TOKEN": "x", "B": "has known"}, "args": ["--password", "x"], "n": 1}
    assert redact_data(data, ["known"]) == {
        "env": {"A_TOKEN": "***", "B": "has ***"},
        "args": ["--password", "***"],
        "n": 1,
    }
