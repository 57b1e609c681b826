"""Finds secrets by their own format: credentials in URLs and headers, tokens with a known prefix, and private keys."""

import re
from collections.abc import Iterator

from ingest.patterns import lazy
from ingest.redact.random_strings import is_generated, is_scrambled
from ingest.redact.syntax import MASK, QUOTE, Span

_START = r"(?:(?<![A-Za-z0-9])|(?<=\\n)|(?<=%3D))"
_SLASHES = r":(?://|\\/\\/)"
# A user's name, but not a host followed by a port and a path.
_USER = rf"""{_SLASHES}(?:[^\s/:"'\[]*+|{re.escape(MASK)}):(?!\d{{1,5}}[/?,'])"""
_USER_NAME = r"(?:[A-Z]?[a-z]++|[._-]|%40){1,5}+\d{0,4}+"
_SCHEME = r"(?i:bearer|basic|token|negotiate|api-?key|key)"
_AT_HOST = r"(?=@(?!sha\d{3}:))"

# Each entry: lower-case hints, one of which the text must hold, and a pattern whose group 1 is the secret.
_FORMATS: list[tuple[tuple[str, ...], str]] = [
    (("@",), rf"""{_USER}([^\s/"]+|(?:(?!{_SLASHES})[^\s"@])++){_AT_HOST}"""),
    # What looked like a port and a path is base64.
    (("@",), rf"{_SLASHES}[\w.-]*+:(\d{{1,5}}/(?=[a-z0-9+/]*+[A-Z])[A-Za-z0-9+/=]{{20,}}+)(?=@)"),
    (("@",), r"https?://([\w-]{20,}+)(?=(?::[^\s/@]{0,20}+)?@)"),
    # A token stands where a user's name would, with no password or a fixed one.
    (("@",), rf"https?://(?!{_USER_NAME}[:@])([\w.~%+=-]++)(?::|:x-oauth-basic)?@"),
    (("conda",), r"conda[\w.-]{0,100}+/t/([\w-]{8,}+)/"),
    # With no scheme, only a port tells the address from an image or a mail address.
    (("@",), r"""(?<![^\s"'=])[\w.-]++:([^\s/"':@]++)@(?!sha\d)[\w.-]++:\d"""),
    (("%40",), r"(?i)%3A%2F%2F[\w.-]*+%3A((?:(?!%40|%3A%2F)[\w%.~-])++)%40"),
    # The text was cut before the host.
    (("://",), rf"(?m)(?<!docker)(?<!pullable){_USER}([\w%+=~-]{{12,}}+)(?:\.{{3}}|…|$)"),
    (("@tcp(", "@unix("), r"\w:([^\s:]+)(?=@(?:tcp|unix)\()"),
    (("jdbc:oracle:",), r"jdbc:oracle:\w{1,10}:\w{1,100}+/([^\s@:]++)@"),
    ((":5432:",), r"(?m):5432:[\w*-]{1,63}+:[\w*-]{1,63}+:([^\s:\"']++)(?=[\"']|$)"),  # A line of .pgpass.
    (
        ("authorization",),
        rf"(?i)authorization(?:{QUOTE})?\]? ?[:=,] ?\[?[bf]?(?:{QUOTE})?{_SCHEME} "
        r"(?!(?:token|auth\w{0,20}|is|has|not)\s)([\w.~+/=:-]++)",
    ),
    (
        ("bearer ", "basic "),
        r"\b(?i:bearer|basic) (?=[\w.~+/-]{0,40}?(?:[0-9=]|[A-Z]{2}))([\w.~+/=-]{16,}+)",
    ),
    (("bearer ",), r"\b(?i:bearer) (?=[\w.~+/-]{0,40}?(?:\d|[a-z][A-Z]{2}|[A-Z]{2}[a-z]))([\w.~+/=-]{8,}+)"),
    # HTTP clients quote a header that they refuse, mostly a key read with its line break, and do not name it.
    (
        ("header value", "header field value"),
        rf"(?i:header (?:field )?value):? b?{QUOTE}(?:\\++[nrt]| )*+(?:{_SCHEME} ++)?+(?!None\b)([^\s\"'\\]{{4,}}+)",
    ),
    (("cookie",), rf"""(?i)\bcookie(?:{QUOTE})?[:,] ?b?(?:{QUOTE})?([\w.-]{{1,100}}+=[^\n"'\\]*+)"""),
    (("identified ",), r"(?i)\bidentified (?:with \w{1,40} )?by \\?'([^\n'\\]++)"),
    # Signed URLs of S3, Cloud Storage, CloudFront and Azure.
    (("sig=", "signature="), r"(?i)(?:[?&;, -]|\\u0026|^)(?:sig|signature)=([\w%+/=.~-]{12,}+)"),
    (("hooks.slack.com",), r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]++)"),
    (("telegram.org",), r"telegram\.org/bot(\d++:[\w-]++)"),
    (("k_live_", "k_test_"), rf"{_START}([sr]k_(?:live|test)_\w{{10,}}+)"),
    (("akia", "asia"), rf"{_START}((?:AKIA|ASIA)[A-Z0-9]{{16}})\b"),
    (("aiza", "ya29.", "gocspx-"), rf"{_START}((?:AIza|ya29\.|GOCSPX-)[\w.-]{{20,}}+)"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), rf"{_START}((?:gh[pousr]|github_pat)_\w{{20,}}+)"),
    (("glpat-", "xox", "xapp-"), rf"{_START}((?:glpat-|(?:xox[a-z]|xapp)-\d)[\w-]{{10,}}+)"),
    (("hf_",), rf"{_START}(hf_[A-Za-z0-9]{{30,}}+)"),
    (("dapi",), rf"{_START}(dapi[0-9a-f]{{32,}}+)"),
    # OpenAI and Anthropic, but not a pod named sk-learn-something.
    (("sk-",), rf"{_START}(sk-(?=[\w-]{{0,60}}?(?:[A-Z]|[a-z0-9]{{32}})|lf-)[\w-]{{20,}}+)"),
    (("wandb_v1_",), r"(wandb_v1_\w{20,}+)"),
    (("eyj",), r"(?:(?<![\w-])|(?<=\\n)|(?<=%3D))(eyJ[\w-]{8,}+(?:\.[\w-]++){1,4})"),
]
_PATTERNS = [(hint, lazy(pattern)) for hints, pattern in _FORMATS for hint in hints]
HINTS = (*(hint for hint, _ in _PATTERNS), "input_value=", "private key")

_UNESCAPED_PASSWORD = lazy(r"://[\w.-]{0,100}+:(\S{8,64})@(?!sha\d)[a-z0-9][a-z0-9.-]*+(?![^\s:/?\"'])")
# Pydantic prints both ends of a long input, so the last value comes without its name.
_SHORTENED_INPUT = lazy(r"input_value=[^\n]{20,30}?\.\.\.([\w+/=-]{8,}+)")

_KEY_MARKER = lazy(r"(-----(?:BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)")
_KEY_LINE = lazy(r"[A-Za-z0-9+/=]{32,}+")
# A key's last line is short. Before the end marker, a logger may have put a prefix on the marker's own line.
_SHORT_KEY_LINE = r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]++"
_LINE_BEFORE_END = lazy(rf"{_SHORT_KEY_LINE}(?=(?:\n[^\n]{{0,80}}+|\\n| ?)\Z)")
_LINE_AT_CUT = lazy(rf"(?:(?<=\n)|(?<=\\)|(?<=\] )){_SHORT_KEY_LINE}(?=\s*+\Z)")


def find(text: str, lower: str) -> Iterator[Span]:
    for pattern in [pattern for hint, pattern in _PATTERNS if hint in lower]:
        yield from (found.span(1) for found in pattern.finditer(text))
    if "@" in text:
        yield from (found.span(1) for found in _UNESCAPED_PASSWORD.finditer(text) if is_scrambled(found[1]))
    if "input_value=" in text:
        ends = _SHORTENED_INPUT.finditer(text)
        yield from (found.span(1) for found in ends if is_generated(found[1]))
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)


def _private_keys(text: str) -> Iterator[Span]:
    """Yields what lies between two markers or, where one was cut off, whatever looks like a key's lines."""
    parts, start = _KEY_MARKER.split(text), 0
    for index, part in enumerate(parts):
        end = start + len(part)
        opened = index % 2 == 0 and index > 0 and "BEGIN" in parts[index - 1]
        closed = index % 2 == 0 and index + 1 < len(parts) and "END" in parts[index + 1]
        if opened and closed:
            yield start, end
        elif opened or closed:
            lines = [*_KEY_LINE.finditer(text, start, end)]
            if lines or len(part.split()) == 1:
                lines += (_LINE_BEFORE_END if closed else _LINE_AT_CUT).finditer(text, start, end)
            yield from (line.span() for line in lines)
        start = end
