"""Makes cluster text fit to leave `ingest`: secrets masked, control characters gone, length bounded.

A secret is known by its own shape or by the name that it is given. Error messages are full of the same names
("failed to fetch token: timeout") and are the evidence, so a value that reads as prose, code or a path stays.

Time is linear in the text: a repeat in a pattern is bounded, or cannot start again inside its own match.
"""

import re
from functools import lru_cache

MASK = "[redacted]"
MESSAGE_LIMIT = 2000
TAIL_LIMIT = 4000
# Masking happens before the final cut, so that the cut cannot separate a secret from what marks it as one.
_MARGIN = 8000

_CONTROL = re.compile(
    r"\x1b\[[0-?]*+[ -/]*+[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_CURLY = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
"""An editor's quotes would hide both a secret's name and a message's signature."""
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\n)|(?<=%3D))"
_QUOTE = r"""\\{0,3}["']"""
_SECRET_WORD = (
    r"pass(?:word|wd|phrase)|pwd|[_-]pass|secret|token|credentials?|authorization|auth|dockerconfigjson"
    r"|(?:api|access|secret|private|account|client|encryption|signing)[ _-]?key(?:[_-]?(?:id|data|base))?"
)

# Each entry: lower-case hints, one of which the text must hold, and a pattern. Its group 1 stays, the rest is masked.
_SHAPES: list[tuple[tuple[str, ...], str]] = [
    # A URL's password, but not a port followed by a path, nor an image's tag followed by its digest.
    (("@",), r"""(://[^\s/:"'\[]{0,200}+:)(?!\d{1,5}[/?,])(?:[^\s/"]{1,500}|[^\s"@]{1,200}+)(?=@(?!sha\d{3}:))"""),
    (("@",), r"(https?://)[\w-]{20,500}+(?=@)"),
    (("@tcp(",), r"(\w:)[^\s:]{1,200}(?=@tcp\()"),
    (("curl ",), r"""(curl (?:[^\n]{0,200}? )?(?:-u|--user)[ =]["']?[^\s:]{1,100}+:)[^\s"']++"""),
    (("mysql",), r"(\bmysql(?:dump|admin)? (?:[^\n]{0,200}? )?-p)\S++"),
    (("login ",), r"(\b(?:docker|podman|skopeo|registry|oc|az) login (?:[^\n]{0,200}? )?-p[ =])\S++"),
    (("word>", "secret>", "token>", "key>"), rf"(?i)(<\w{{0,40}}?(?:{_SECRET_WORD})>)[^<\n]{{1,500}}+(?=</)"),
    (("password", "_secret", "_token", "_key"), r"((?:PASSWORD|_SECRET|_TOKEN|_KEY)(?:\t++| {2,40}+))[^\s=:]\S*+"),
    (("k_live_", "k_test_"), rf"(){_START}[sr]k_(?:live|test)_\w{{10,}}+"),
    (
        ("authorization",),
        rf"(?i)(authorization(?:{_QUOTE})? ?[:=] ?\[?b?(?:{_QUOTE})?(?:bearer|basic|token|negotiate|apikey) )"
        r"(?!(?:token|auth\w{0,20}|is|has|not)\s)[\w.~+/=:-]++",
    ),
    (("bearer ", "basic "), r"(\b(?i:bearer|basic) )(?=[\w.~+/-]{0,40}?(?:[0-9=]|[A-Z]{2}))[\w.~+/=-]{16,}+"),
    (("cookie",), rf"""(?i)(\bcookie(?:{_QUOTE})?: ?(?:{_QUOTE})?)[\w.-]{{1,100}}+=[^\n"'\\]*+"""),
    # Signed URLs of S3, Cloud Storage, CloudFront and Azure.
    (("sig=", "signature="), r"(?i)((?:[?&;, -]|\\u0026|^)(?:sig|signature)=)[\w%+/=.~-]{12,}+"),
    (("hooks.slack.com",), r"(hooks\.slack\.com/(?:services|workflows|triggers)/)[\w/-]++"),
    (("akia", "asia"), rf"(){_START}(?:AKIA|ASIA)[A-Z0-9]{{16}}\b"),
    (("aiza", "ya29.", "gocspx-"), rf"(){_START}(?:AIza|ya29\.|GOCSPX-)[\w.-]{{20,}}+"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), rf"(){_START}(?:gh[pousr]|github_pat)_\w{{20,}}+"),
    (("glpat-", "xox", "xapp-"), rf"(){_START}(?:glpat-|(?:xox[a-z]|xapp)-\d)[\w-]{{10,}}+"),
    (("hf_",), rf"(){_START}hf_[A-Za-z0-9]{{30,}}+"),
    # OpenAI and Anthropic, but not a pod named sk-learn-something.
    (("sk-",), rf"(){_START}sk-(?=[\w-]{{0,60}}?(?:[A-Z]|[a-z0-9]{{32}}))[\w-]{{20,}}+"),
    (("wandb",), r"(wandb login (?:--\S{1,100} ){0,3})[\w-]{40,}+"),
    (("wandb_v1_",), r"()wandb_v1_\w{20,}+"),
    (("eyj",), r"()(?:(?<![\w-])|(?<=\\n)|(?<=%3D))eyJ[\w-]{8,}+(?:\.[\w-]++){1,4}"),
    # A container's environment, as JSON, YAML or Go prints it.
    (
        ("value",),
        rf"(?i)(\bname(?:{_QUOTE})?: ?(?:{_QUOTE})?[\w.-]{{0,100}}?(?:{_SECRET_WORD}|_key)(?:{_QUOTE})?,?\s{{0,40}}+"
        rf"""(?:{_QUOTE})?value(?:{_QUOTE})?: ?+(?:{_QUOTE})?+)(?:(?<=["'])[^\n"'\\]++|[^\s"'\\,}}]++)""",
    ),
]
_RULES = [(hints, re.compile(pattern)) for hints, pattern in _SHAPES]
_NAME_HINTS = ("pass", "pwd", "secret", "token", "credential", "key", "auth", "dockerconfigjson")
_ANY_HINT = re.compile("|".join(map(re.escape, {*_NAME_HINTS, *(hint for hints, _ in _SHAPES for hint in hints)})))

_KEY_MARKER = re.compile(r"(-----(?:BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{32,}+")
# A key's last line is short. Before the end marker, a logger may have put a prefix on the marker's own line.
_SHORT_KEY_LINE = r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]++"
_LINE_BEFORE_END = re.compile(rf"{_SHORT_KEY_LINE}(?=(?:\n[^\n]{{0,80}}+|\\n| ?)\Z)")
_LINE_AT_CUT = re.compile(rf"(?:(?<=\n)|(?<=\\)|(?<=\] )){_SHORT_KEY_LINE}(?=\s*+\Z)")

_NAMED = re.compile(
    rf"(?i)(?P<word>{_SECRET_WORD}|key)(?:{_QUOTE})?"
    rf"(?P<link> {{0,40}}+=>? ?| ?:[ \t]{{0,40}}+|, (?={_QUOTE})|,(?={_QUOTE})| )(?:b?(?P<quote>{_QUOTE}))?"
)
_BARE_VALUE = re.compile(r"""(?:[^\s"'&;,\\]|\\(?![\\"'n])|[&;,](?![\w.-]{1,40}+[=:]|[\s"']|\Z))*+""")
_NAME_START = re.compile(r"(?<![\w.-])[\w.-]*+\Z")
_NO_SECRET = re.compile(
    r"(?i:none|null|nil|true|false|yes|no|unset|bearer|basic|negotiate)|\*+|<.*|\$[({A-Z].*|[{\[(=].*|%[sv]|"
    r"(?:\.{0,2}|~)/[a-z.][a-z0-9._-]{2,}(?:/[\w.-]*)*"
)
_VOCABULARY = re.compile(r"(?i)(?:\b|_)(?:[bep]os|pad|unk|sep|cls|mask|start|stop|end|next|per|first)[_-]token\Z")
_CODE = re.compile(r"[a-z_][a-z_.]*[(\[].*|(?:self|args|opts?|os|cfg|conf|config|settings)\.[A-Za-z_.]+")
_PROSE = re.compile(r"(?:[A-Za-z][a-z]*+(?:[A-Z'-][a-z]++)*+|[A-Z]{2,5}|\d{1,3})[.,]?|\S+:|https?://\S*")
_OBJECT_NAME = re.compile(r"[a-z]+|[a-z0-9]{1,15}(?:[-./][a-z0-9]{1,15})+")
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z0-9]{16}")
_AFTER_FLAG = frozenset({"is", "was", "must", "flag", "option", "argument", "or", "and", "to", "not", "requires"})


def redact(text: str) -> str:
    if not text.isprintable():
        # A bare carriage return redraws a progress bar. Dropping it would glue the drawings together.
        text = _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if not text.isascii():
        text = text.translate(_CURLY)
    lower = text.lower()
    if not _ANY_HINT.search(lower):
        return text
    if "private key" in lower:
        text = _mask_private_keys(text)
    for hints, rule in _RULES:
        for hint in hints:
            if hint in lower:
                text = rule.sub(rf"\1{MASK}", text)
                break
    return _mask_named(text) if any(hint in lower for hint in _NAME_HINTS) else text


_short = lru_cache(maxsize=4096)(redact)


def clean(text: str) -> str:
    """For a message, whose start matters most."""
    if len(text) <= 500:
        return _short(text)
    text = redact(text[: MESSAGE_LIMIT + _MARGIN])
    return text if len(text) <= MESSAGE_LIMIT else text[: MESSAGE_LIMIT - 1] + "…"


def clean_tail(text: str) -> str:
    """For a program's output, whose end matters most."""
    if len(text) > TAIL_LIMIT + _MARGIN:
        # Masking can shrink the text until its start shows, so the word that this cut splits goes too.
        text = "…" + re.sub(r"\A\S{1,4000}", "", text[-(TAIL_LIMIT + _MARGIN) :])
    text = redact(text).rstrip()
    return text if len(text) <= TAIL_LIMIT else "…" + text[1 - TAIL_LIMIT :]


def _mask_private_keys(text: str) -> str:
    """Where one marker has been cut off, the key is whatever looks like its lines on that side of the other."""
    parts = _KEY_MARKER.split(text)
    for index in range(0, len(parts), 2):
        opened = index > 0 and "BEGIN" in parts[index - 1]
        closed = index + 1 < len(parts) and "END" in parts[index + 1]
        if opened and closed:
            parts[index] = MASK
        elif opened or closed:
            masked = _KEY_LINE.sub(MASK, parts[index])
            if masked != parts[index] or len(masked.split()) == 1:
                parts[index] = (_LINE_BEFORE_END if closed else _LINE_AT_CUT).sub(MASK, masked)
    return "".join(parts)


def _mask_named(text: str) -> str:
    """`name=value`, `name: value`, their quoted forms, and `--name value`."""
    kept, done, position = [], 0, 0
    while found := _NAMED.search(text, position):
        start = position = found.end()
        # Judging only the start of a value keeps this linear where many names share one long line.
        if _is_secret(found, text[start : _value_end(found, start + 200)]):
            kept += [text[done:start], MASK]
            done = position = _value_end(found, len(text))
    return "".join([*kept, text[done:]])


def _value_end(found: re.Match[str], limit: int) -> int:
    text, start = found.string, found.end()
    if quote := found["quote"]:
        # Inside an escaped string every backslash is doubled, so there the first escaped quote ends the value.
        inside = rf"(?:\\.|[^\n\\{quote}])*+" if len(quote) == 1 else rf"(?:(?!{re.escape(quote)})[^\n])*+"
        value = re.compile(inside).match(text, start, limit)
        return value.end() if value else start
    value = _BARE_VALUE.match(text, start, limit)
    return start + len(value[0].rstrip(")]}")) if value else start


def _is_secret(found: re.Match[str], value: str) -> bool:
    text, word, link = found.string, found["word"].lower(), found["link"].strip()
    before = text[max(found.start() - 100, 0) : found.start()]
    prefix = start[0] if (start := _NAME_START.search(before)) else ""
    name, before = prefix + found["word"], before.removesuffix(prefix)
    end = found.end() + len(value)
    after = text[end : end + 2]
    if link in ("", ",") and not name.startswith("--"):
        return False
    random = bool(_RANDOM.search(value))
    if not value or value.endswith((MASK, MASK[:-1])) or _VOCABULARY.search(name):
        return False
    if _NO_SECRET.fullmatch(value) and not (found["quote"] and value[0] in "{[(=<$" and value[-1] not in "}])>"):
        return False
    if word in ("key", "auth", "authorization"):  # too common to mean a secret by themselves
        basic = word == "auth" and bool(found["quote"]) and len(value) >= 12 and value.rstrip("=").isalnum()
        return basic or (random and "." not in value and not _OBJECT_NAME.fullmatch(value))
    if word == "secret" and _names_object(name, link, value):
        return False
    if link in ("", ","):
        metavariable = value == name.lstrip("-").replace("-", "_").upper()
        return not (value.startswith("-") or metavariable or value in _AFTER_FLAG)
    if found["quote"]:
        return True
    if link != ":":
        variable = value.replace("_", "").isalpha() and value.lower().endswith(word) and after[:1] in (",", ")")
        return not (variable or _CODE.fullmatch(value))
    password = "pass" in word or word == "pwd"
    if before.endswith("/"):  # the end of a URL, a path or an image's name
        return False
    if found["link"] == ":":  # also how an image is tagged and a port is named
        return not before.endswith(":") and (password or name != name.lower() or random)
    if not _PROSE.fullmatch(value):
        return found["link"][0] == ":" or random
    # One plain word is a value only where the line is a setting, and not a sentence that runs on.
    runs_on = value.endswith(":") or (after[:1] == " " and after[1:].strip() != "")
    return not runs_on and (password or "_" in name or not before.rstrip(" ")[-1:].isalpha())


def _names_object(name: str, link: str, value: str) -> bool:
    """In Kubernetes, "secret" is mostly followed by the name of one."""
    kubernetes = name.lower().lstrip("-") == "secret" or "pull" in name.lower()
    return kubernetes and bool(_OBJECT_NAME.fullmatch(value)) and (link == ":" or not value.isalpha())
