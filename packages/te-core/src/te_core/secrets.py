"""Find and mask secrets in text, so that none is stored, injected or sent to a model.

Every pattern opens with a literal, which the regex engine finds at the speed of a substring
search, and is compiled only once that literal has been seen. Time is linear in the text.
"""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

MASK = "[secret]"

_Span = tuple[int, int]
_compiled = cache(re.compile)

# Prefix, and what follows it.
_SHAPES = (
    *((prefix, r"[0-9A-Z]{16}\b") for prefix in ("AKIA", "ASIA")),
    ("AIza", r"[\w-]{30,}"),
    ("ya29.", r"[\w.-]{20,}"),
    ("GOCSPX-", r"[\w-]{20,}"),
    ("gh", r"[pousr]_[A-Za-z0-9]{16,}"),
    ("github_pat_", r"\w{20,}"),
    ("gl", r"(?:pat|rt|dt|ptt)-[\w.-]{16,}"),
    ("xox", r"[a-z](?:\.xox[a-z])?-[\w-]{10,}"),
    ("xapp-", r"\d-[\w-]{10,}"),
    *((prefix, r"(?:live|test)_[A-Za-z0-9]{10,}") for prefix in ("sk_", "rk_")),
    ("sk-", r"(?:(?:ant|proj|or|svcacct|admin|live|test)-[\w-]{12,}|[A-Za-z0-9]{20}[\w-]*)"),
    *((p, r"[A-Za-z0-9]{24,}") for p in ("whsec_", "npm_", "hf_", "gsk_", "xai-", "shpat_")),
    ("pypi-", r"AgE[\w-]{20,}"),
    ("dop_v1_", r"[0-9a-f]{40,}"),
    ("hvs.", r"[\w-]{24,}"),
    ("SG.", r"[\w-]{16,40}\.[\w-]{16,}"),
    ("AGE-SECRET-KEY-", r"\w{20,}"),
    ("eyJ", r"[\w-]{10,}(?:\.[\w-]{2,}(?:\.[\w-]*)?)?"),
)

_QUOTED_OR = r"""(\\"[^"\\\n]{1,2000}\\"|"(?:[^"\\\n]|\\.){1,2000}"|'[^'\n]{1,2000}'|{})"""
_VALUE = _QUOTED_OR.replace("{}", r"""["']?[^\s"'`]+""")
# Enough to judge by, so that one endless word is not read again for every name inside it.
_VALUE_START = _QUOTED_OR.replace("{}", r"""["']?[^\s"'`]{1,100}""")
_HEADER = r"""\\?["']?\]?[ \t]{0,3}[:=][ \t]{0,3}\\?["']?"""
_CLIENT = r"[^\n|;&]{0,200}? "
# Read against the text in lower case: a literal, and a pattern whose group is the secret.
_PLACES = (
    ("://", r"[^\s:/@\"']{0,100}:([^\s/\"']{1,300})@"),
    ("://", r"([\w-]{20,300}):?@"),
    ("hooks.slack.com/", r"\w{1,20}/([\w/-]{20,})"),
    ("/api/webhooks/", r"\d{1,30}/([\w-]{20,})"),
    ("sig=", r"([\w%+/=-]{16,})"),
    ("signature=", r"([\w%+/=-]{16,})"),
    ("authorization", _HEADER + r"(?:bearer|basic|token|digest|apikey|bot) ([^\s\"'\\]{3,})"),
    ("authorization", _HEADER + r"(?=[^\s\"']{0,40}\d)([\w.+/=:-]{8,})"),
    ("bearer ", r"(?=[\w.~+/-]{0,40}\d)([\w.~+/=-]{8,})"),
    ("cookie", _HEADER + r"([\w.-]{1,80}=[^\n\"'\\]+)"),
    ("--cookie", r"[ =]" + _VALUE),
    (" -u", r" ?[\"']?[a-z_][\w.@-]{0,80}:(?!//)([^\s\"']+)"),
    ("-user", r"[ =][\"']?[a-z_][\w.@-]{0,80}:([^\s\"']+)"),
    *((name, r"(?:dump|admin)?(?= )" + _CLIENT + "-p" + _VALUE) for name in ("mysql", "mariadb")),
    *((name, r"(?= )" + _CLIENT + "-p ?" + _VALUE) for name in ("sshpass", " login", "mongosh")),
    ("redis-cli", _CLIENT + "-a " + _VALUE),
    ("identified by ", _VALUE),
    ("password ", r"""('[^'\n]{1,200}')"""),
    ("login ", r"\S{1,80}\s{1,9}password (\S+)"),
    ("<password>", r"([^<\n]{1,300})</"),
)

_STEMS = ("pass", "pwd", "secret", "token", "key", "credential", "auth")
_ASSIGNED = r"""[\w-]{0,30}(?:\\?["']\]?)?([ \t]{0,20}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,20})"""
_SAID = r"(?: (?:for|of|to|on) [^\n]{1,40}?)? (?:is|was)(?: now)?:? "
_AFTER_STEM = rf"(?:{_ASSIGNED}|(?:word|wd|phrase|code)?(?:({_SAID})| (?=[^\s-])))"
_NAME_CHARS = string.ascii_letters + string.digits + "_-"
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|(?:^|_)pass|_pwd|secret|token|credentials?|(?:^|_)auth"
    r"|(?:api|access|secret|private|signing|encryption|master|account|license|app|auth|client"
    r"|subscription|deploy|service|admin|session|role)_?key)"
    r"(?:_(?:value|base|b64|base64|hash|prod|dev|test|old|new)|_?\d+)?$"
)
_PLAIN_NAME = (
    r"(?:(?:page|next|paging|pagination|continuation|cursor|resume|idempotency)_?token"
    r"|(?:public|cache|primary|foreign|sort|partition|range|shard|row|routing|object|s3|issue"
    r"|project|idempotency|dedup|lookup)_key)$"
)
_PLAIN_LABEL = (
    r"(?i)(?:(?<!secret.)(?<!session.)(?<![a-z])id|(?<!secret)(?<!session)(?-i:Id)|cursor|etag"
    rf"|{_PLAIN_NAME[:-1]})[\"']?[ =:]{{1,3}}[\"']?$"
)
_NOT_A_VALUE = (
    r"(?i:true|false|null|nil|none|undefined|yes|no|on|off|str|string|bytes|int|number|bool"
    r"|boolean|any|required|optional|include|omit|same-origin|write|read|inherit)"
    r"|\$[A-Z_a-z][A-Za-z_]*|\$[A-Z_]\w*|\$[{(].*|\$env:\w+|%\w+%|%[sdvq]|\{.*|<.*>|[*x.…]+|\W*"
)
_CODE = r"[A-Za-z_][\w.?]*[(\[<{]|[\[(&*]|[A-Za-z_]+\.[A-Za-z_][\w.?]*$"
_PATH = r"(?:~|\.{0,2})/[\w.-]+(?:/[\w.-]+)*/?"
_CHECKSUMS = ("sha1-", "sha256-", "sha384-", "sha512-")
_ESCAPE = r"\\[nrt]|[\[;]\d{0,3}m"
_RANDOM_MIN = 32
_RANDOM_CHARS = bytes(
    ord("x") if c < 128 and (chr(c).isalnum() or chr(c) in "+/_-") else ord(" ") for c in range(256)
)


def mask(text: str) -> str:
    """Replace each secret in `text` with `[secret]`. Every line stays a line."""
    # U+0130 is the one letter whose lower case is longer, which would shift every position.
    low = text.replace("\u0130", "i").lower()
    spans = [*_shaped(text), *_placed(text, low), *_named(text, low), *_keys(text), *_random(text)]
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            parts += text[done:start], MASK
        if end > done:
            parts += _compiled("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]").findall(
                text, max(start, done), end
            )
            done = end
    return "".join([*parts, text[done:]])


def looks_secret(name: str, value: str) -> bool:
    """Whether a variable, setting or flag called `name` holds a secret when set to `value`."""
    if MASK in value or mask(value) != value:
        return True
    return _is_secret_name(name) and _is_value(value) and not _is_path(value)


def _matches(text: str, literal: str, rest: str) -> Iterator[re.Match[str]]:
    # A search for one character is many times quicker than one for a string.
    first = text.find(literal) if all(char in text for char in literal) else -1
    if first < 0:
        return iter(())
    return _compiled(re.escape(literal) + rest).finditer(text, first)


def _shaped(text: str) -> Iterator[_Span]:
    for prefix, rest in _SHAPES:
        for found in _matches(text, prefix, rest):
            before = text[max(found.start() - 3, 0) : found.start()]
            # A token may follow an escape or a colour code, but not the start of a word.
            if not before[-1:].isalnum() or _compiled(r"(?:\\[nrt]|%\w\w|[\d\[]m)$").search(before):
                yield found.span()


def _placed(text: str, low: str) -> Iterator[_Span]:
    for literal, rest in _PLACES:
        for found in _matches(low, literal, rest):
            start, end = _unquoted(text, *found.span(1))
            if _is_value(text[start:end]):
                yield start, end


def _named(text: str, low: str) -> Iterator[_Span]:
    for stem in _STEMS:
        done = 0
        for found in _matches(low, stem, _AFTER_STEM):
            if found.start() >= done and (span := _value_of(text, found)):
                done = span[1]
                yield span


def _value_of(text: str, found: re.Match[str]) -> _Span | None:
    """Where the secret is that follows a name, if the name and the value both suggest one."""
    sign, said = found.groups()
    name_end = found.start(found.lastindex) if found.lastindex else found.end()
    before = text[max(found.start() - 40, 0) : found.start()]
    head = before[len(before.rstrip(_NAME_CHARS)) :]
    if not (sign or said or head.startswith("-") or "_" in head):
        return None
    name = head + text[found.start() : name_end].rstrip("\\\"'] ")
    if said and name.lower() == "key":
        name = "token"
    if not _is_secret_name(name) or not (value := _compiled(_VALUE_START).match(text, found.end())):
        return None
    start, end = _unquoted(text, *value.span())
    quoted = start > value.start()
    password = bool(_compiled("(?i)pass.|_pass|pwd").search(name))
    setting = name.startswith("-") or (name.isupper() and (sign == "=" or "_" in name))
    if not quoted:
        if before[: len(before) - len(head)].endswith(("?", "&")):
            end = start + len(text[start:end].partition("&")[0])
        if not setting:
            end = start + len(text[start:end].partition("\\n")[0])
        end = start + len(text[start:end].rstrip(",;.:)}]\\"))
    secret = text[start:end]
    if not _is_value(secret) or _is_path(secret) or secret.startswith(MASK[:-1]):
        return None
    if not quoted and not (setting and sign == "=") and _compiled(_CODE).match(secret):
        return None  # code that fetches the secret
    odd = len(secret) >= 6 and not _compiled(r"[^\W\d]+(?:[ .:/-]+[^\W\d]+)*\W?").fullmatch(secret)
    if said:
        mine = before.lower().endswith(("my ", "our ")) or _ends_line(text, value.end())
        sure = odd or (password and (quoted or (mine and not _is_state(secret))))
    elif not sign:
        sure = odd and (name.startswith("-") or any(map(str.isdigit, secret)))
        sure = sure or (name.startswith("--") and password and _follows_no_prose(secret))
    elif setting:
        reference = not quoted and " =" in sign and not odd
        sure = not reference and (password or not (secret.isdigit() and len(secret) < 8))
    elif password:
        echo = secret.lower().replace("_", "").endswith(("password", "passwd", "pwd"))
        sure = quoted or odd or (not echo and (sign == "=" or _ends_line(text, value.end())))
    else:
        opaque = " " not in secret and not secret.isdigit() and name != "PASS"
        sure = opaque and (
            (odd and len(secret) >= 8)
            or (quoted and name.lower() != "token")
            or (sign == "=" and len(secret) >= 16 and secret.isalnum())
        )
    if not sure:
        return None
    if end - start >= 100 and (whole := _compiled(_VALUE).match(text, found.end())):
        return _unquoted(text, *whole.span())
    return start, end


def _follows_no_prose(word: str) -> bool:
    return word not in ("flag", "option", "is", "to", "and", "or", "PASSWORD", "TEXT")


def _is_state(word: str) -> bool:
    """Whether "the password is `word`" describes the password and does not give it."""
    states = ("wrong", "incorrect", "correct", "invalid", "valid", "empty", "set", "not", "too")
    return word in states or (word.isalpha() and word.endswith(("ed", "ing")))


def _ends_line(text: str, at: int) -> bool:
    return text[at : at + 1] in ("", "\n", "\r")


def _unquoted(text: str, start: int, end: int) -> _Span:
    quote = 2 if text.startswith('\\"', start) else int(text[start] in "\"'")
    closed = end - start > quote and text[end - 1] in "\"'"
    return start + quote, end - quote * closed


def _is_secret_name(name: str) -> bool:
    if name in ("PASS", "Pass"):  # a test runner's verdict
        return False
    words = _compiled("(?<=[a-z])(?=[A-Z])|[-. ]").sub("_", name[-80:]).lower()
    if _compiled(_PLAIN_NAME).search(words):
        return False
    if name.isupper() and words.endswith(("_key", "_pat")):
        return True
    return bool(_compiled(_SECRET_NAME).search(words))


def _is_value(value: str) -> bool:
    """Whether it is a real value, and not a type, a switch, a placeholder or a variable's name."""
    return value != MASK and not _compiled(_NOT_A_VALUE).fullmatch(value)


def _is_path(value: str) -> bool:
    return bool(_compiled(_PATH).fullmatch(value)) and not _is_random(value)


def _keys(text: str) -> Iterator[_Span]:
    """The lines of private keys, also of one that was cut short or stands in a JSON string."""
    body = r"((?:(?:[\s\"'+,]|\\[nr]){0,40}(?:[\w+/=]{16,}|(?:Proc-Type|DEK-Info): \S+))*)"
    tail = r"(?:(?:\s|\\[nr]){1,40}([\w+/=]{1,15})(?=(?:\s|\\[nr]){1,40}-----END))?"
    for found in _matches(text, "PRIVATE KEY", r"(?: BLOCK)?-----" + body + tail):
        if "BEGIN" in text[max(found.start() - 30, 0) : found.start()]:
            for line in _compiled(r"\S+").finditer(text, found.start(1), found.end()):
                yield line.span()


def _random(text: str) -> Iterator[_Span]:
    shape = text.encode("ascii", "replace").translate(_RANDOM_CHARS) + b" "
    end = 0
    while (start := shape.find(b"x" * _RANDOM_MIN, end)) >= 0:
        end = shape.index(b" ", start)
        if start and (escape := _compiled(_ESCAPE).match(text, start - 1, start + 4)):
            start = escape.end()
        run = text[start : min(end, start + 200)]
        checksum = run.startswith(_CHECKSUMS) or text.endswith((" h1:", "sha256="), 0, start)
        named = _compiled(_PLAIN_LABEL).search(text[max(start - 40, 0) : start])
        if not checksum and not named and _is_random(run):
            yield start, end


def _is_random(run: str) -> bool:
    """Whether capitals, small letters and digits alternate as they do in no name or hash."""
    if run.islower() or run.isupper():
        return False
    if len(_compiled("[A-Z]").findall(run)) * 5 < len(run):
        return False
    if sum(map(len, _compiled("[A-Z]?[a-z]{3,}|[A-Z]{5,}").findall(run))) > 0.62 * len(run):
        return False
    kinds = [(c.isdigit(), c.islower()) for c in run if c.isalnum()]
    return sum(a != b for a, b in pairwise(kinds)) >= max(0.4 * len(run), 8)
