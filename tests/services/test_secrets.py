import base64
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from te_core.secrets import MASK, looks_secret, mask

BODY = "a1B2c3D4e5F6g7H8i9J0k1L2"
# Put together here, so that no scanner takes this file for a leak.
TOKENS = [
    "AKIA" + "ABCDEFGH23456789",
    *(prefix + BODY for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-", "sk_live_", "npm_")),
    *(prefix + BODY for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "hf_", "AIzaSyABCDE")),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("frame", ["{}", "use {} here", '"a\\n{}"', "\x1b[1m{}\x1b[0m"])
def test_a_known_token_is_masked_wherever_it_stands(token, frame):
    assert mask(frame.format(token)) == frame.format(MASK)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("postgres://app:{}@db:5432/x", "p@ss-word"),
        ("redis://:{}@cache", "swordfish"),
        ("curl -H 'Authorization: Bearer {}' x", "opaque"),
        ("> authorization: Basic {}", "dXNlcjpwdw=="),
        ("Cookie: {}\nHost: x", "sid=abc; theme=dark"),
        ("X-Api-Key: {}", "0123abcd4567"),
        ("tool --password {} --verbose", "swordfish"),
        ("tool --api-key={}", "abc"),
        ("tool --token {} run", "abc123def"),
        ("curl -u bob:{} https://x", "swordfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("docker login -u me -p {} host", "swordfish"),
        ("export DB_PASSWORD={}", "swordfish"),
        ("DB_PASSWORD={} make", "sword.fish"),
        ("PGPASSWORD='{}' psql", "two words"),
        ("STRIPE_KEY={}", "abcdef"),
        ("aws_secret_access_key = {}", "wJalr/K7MDENG/bPxRfi"),
        ('{{"clientSecret": "{}", "id": 3}}', "swordfish"),
        ('"{{\\"password\\": \\"{}\\"}}"', "swordfish"),
        ('"password": "{}', "cut-short"),
        ("db:\n  password: {}\n", "swordfish"),
        ("https://x/y?access_token={}&page=2", "abc123def456"),
        ("my password is {}, log in with it", "swordfish"),
        ("The password for staging is {}.", "Tr0ub4dor&3"),
        ("the API key is {}", "9f8e7d6c5b4a"),
        ("İİİ API_TOKEN={}", "abc" * 100),
    ],
)
def test_a_secret_is_masked_by_what_stands_around_it(frame, secret):
    assert mask(frame.format(secret)) == frame.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "commit 394f81fab87f71aa8938d91ff7a067c524ff344b",
        "id 2577a596-e227-47e1-bea8-752f792cbc24",
        "/home/dev/src/main/java/com/Example/AbstractSingletonProxyFactoryBean2.java",
        "--- PASS: TestPostCommit_ShadowBranch_PreservedWhenHTTP2SessionExists (0.01s)",
        "tests/test_auth.py::test_password_reset[token-1] PASSED",
        "FAILED tests/test_auth.py::test_token - assert 1 == 2",
        "task-runner-with-a-rather-long-name-2024",
        "max_tokens=4096 input_tokens: 12 MAX_TOKEN=512",
        "def login(password: str, token: CancellationToken):",
        "password = os.environ['PASSWORD']; token = self.token",
        "connect(password=password)",
        "GITHUB_TOKEN=$GITHUB_TOKEN API_KEY=${KEY} PASSWORD=<yours>",
        "the password is required and the token is invalid",
        "next_page_token=page-0042 PARTITION_KEY=tenant_id IDEMPOTENCY_KEY=order-5-retry-2",
        "sheet id 1qZx7Vb2Nf4Kd9Rt3Ws8Hy5Lm0Pc6Gj1Ue7Ai2Ok4XB",
        "PWD=/home/dev/app SSH_KEY=~/.ssh/id_rsa",
        "docker run -u 1000:1000 -p 80:80 app; git push -u origin a:b",
        "git@github.com:a/b.git https://example.com:8443/a@b",
        "KeyError: 'price'\nAuthor: Dev",
        "x v1.0.9 h1:9exaQaMOCwffKiiiYk6/BndUBv+iRViNW+4lEMi0PvY=",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_a_private_key_loses_its_body_and_keeps_its_lines():
    label = "RSA PRIVATE " + "KEY-----"
    key = f"-----BEGIN {label}\n{'A' * 64}\n{'b' * 64}\nQQ==\n-----END {label}\nafter"
    assert mask(key).split("\n")[1:] == [MASK, MASK, MASK, f"-----END {label}", "after"]
    assert "AAAA" not in mask(key.replace("\n", "\\n"))


def test_nearly_every_random_string_is_masked():
    rng = random.Random(1)
    keys = [base64.b64encode(rng.randbytes(30)).decode() for _ in range(1000)]
    assert sum(mask(key) == MASK for key in keys) > 950


def test_a_variable_looks_secret_by_its_name_or_its_value():
    assert looks_secret("API_TOKEN", "x1")
    assert looks_secret("DATABASE_URL", "postgres://a:b@c/d")
    assert looks_secret("ANYTHING", MASK)
    assert not looks_secret("DJANGO_SETTINGS_MODULE", "app.settings")
    assert not looks_secret("TOKENIZERS_PARALLELISM", "false")


FRAGMENTS = [*TOKENS[:3], *"\n\r \"'\\=:@İ&", "://", "password", "TOKEN", " is ", "-u ", "x1"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join))
def test_masking_keeps_every_line(text):
    assert mask(text).count("\n") == text.count("\n")


@pytest.mark.parametrize("unit", ["token=a(", "://a:", "eyJ", "password is ", 'key="\\', "aB3"])
def test_an_endless_line_is_masked_to_its_end(unit):
    assert mask(unit * 20_000 + " " + TOKENS[1]).endswith(MASK)
