"""Finds the values that stand near a secret's name, in any notation.

Error messages are full of the same names ("failed to fetch token: timeout") and are the evidence. So the looser the
link between a name and a value, the more the value must look like a secret. Prose, code and paths stay.
"""

import re
from collections.abc import Iterator
from typing import Literal, cast

from ingest.patterns import lazy
from ingest.redact import names
from ingest.redact.names import Name
from ingest.redact.random_strings import is_generated, is_labelled, is_plain, scrambled_end
from ingest.redact.syntax import MASK, NEWLINE, OPENING, PLACEHOLDER, QUOTE, SPACE, Span, lines_below, value_end

_Link = Literal["equals", "colon", "field", "column", "comma", "call", "space"]

HINTS = (*names.HINTS, "login")
_JUDGED = 200
"""Judging only this much of a value keeps the time linear where many names share one long line."""
_SHORTEST_SCRAMBLED = 12
_GAP = rf"{SPACE}{{0,80}}+"
_VALUE_FIELD = rf"(?i:(?:parameter|default|string)?_?value|default)(?:{QUOTE})?(?: ?[:=] ?|>)"
_LINK = lazy(
    rf"(?P<closing>(?:{QUOTE}|`)?\]?)(?:"
    # The name and the value are fields of a record: a container's environment, Hadoop's XML, a validation error.
    rf"(?P<field>(?:</\w{{1,20}}>|,)?{_GAP}(?:<|{QUOTE})?{_VALUE_FIELD}"
    rf"|{NEWLINE}[^\n]{{0,300}}?\binput_value="
    rf"|,?[)\]]?, ?{QUOTE}msg{QUOTE}:[^\n{{}}]{{0,300}}?{QUOTE}input{QUOTE}: ?"
    rf"|(?<!/)>(?:<!\[CDATA\[|{NEWLINE} {{0,80}}+)?(?=[^<>\s][^<>]{{0,5000}}+(?:</|>)))"
    r"|(?P<equals>(?:: ?&?[A-Za-z][\w.]{0,40}+(?:\[[\w., |\[\]]{1,60}\])?(?: \| None)? | string | {0,40}+)"
    r"(?:=>|:=|==?(?= )|=)[ \t]{0,40}+| -> |%3[ADad](?:%20)?)"
    r"|(?P<colon> {0,40}+:[ \t]{0,40}+)"
    r"|(?P<column> ?\.{3,100}+ | {0,80}+[|\u2502\u2503] {1,80}+|[ \t]{2,80}+|\t)"
    rf"|(?P<comma>,{_GAP})|(?P<call>(?=\())|(?P<space> ))"
)
# What may wrap a value: a list, a constructor such as SecretStr(...), and a quote.
_WRAPPING = lazy(
    rf"(?P<bracket>(?:(?:[A-Z]\w{{0,30}}+|\[\]string)?[\[({{]{_GAP}(?:default=)?){{1,2}}(?=[bruf]?{QUOTE}))?{OPENING}?"
)
_NEXT_ITEM = lazy(rf",?{_GAP}{OPENING}")
_BLOCK = lazy(rf"(?:!!\w{{1,10}} )?(?P<scalar>[|>][-+0-9]{{0,2}})? ?(?={NEWLINE})")
_BRACKETED = lazy(r"\{[^\s{}]{1,200}+\}(?=;)|\[(?!redacted\])[^\s\[\]'\"]{1,2000}+\]|[^\s<\]]++(?=</|\]\]>)")
# A user and a password as a pair: auth=("svc", "..."), HTTPBasicAuth(user, "..."), ftp.login("svc", "...").
_PAIR = lazy(
    rf"(?:[Aa]uth|AUTH|[Cc]redentials?|creds|login|authenticate)(?:{QUOTE})?(?: ?[=:] ?)?[(\[]{_GAP}"
    rf"(?:b?{QUOTE}[^\s\"'\\]{{0,100}}+{QUOTE}|[\w.]{{1,60}}+),{_GAP}{OPENING}"
)
_VALUE_FIRST = lazy(rf"""(?i)\bvalue{QUOTE}: ?{QUOTE}([^\n"'\\]{{1,2000}}+){QUOTE}, ?{QUOTE}name{QUOTE}: ?{QUOTE}\Z""")
_NEARBY_WORD = lazy(r"""(?<=[\s"'`(\[{<,])[\w+/-]{12,}+=*+(?=\.?(?:[\s"'`\\)\]}>,;]|\Z))""")
_NEARBY = lazy(r"(?:[^\s]{0,40}+[ \t]{1,80}+){0,8}+[^\s]{0,40}+")

_NO_SECRET = lazy(
    rf"(?i:none|null|nil|true|false|yes|no|unset|bearer|basic|negotiate)|[|>][-+]?|[-=]+|[(\[]|{PLACEHOLDER.pattern}"
    r"|(?:\.{0,2}|~)/[a-z.][a-z0-9._-]{2,}(?:/[\w.-]*)*"
)
_ARGUMENTS = r"""(?:[\w.,=:*/(\[{-]|[)\]}](?!\w))*+(?:(?<=[(\[{,=:bfr])\\*+["'].*)?"""
_STRUCTURE = lazy(
    rf"[{{\[(](?:[\w.,:/-]*|\\*+[\"']\w.*)|<[a-z_.]*|<[\w/|.-]++>[\w<>/|.:]*|map\[.*"
    rf"|&[\w.]{{4,}}+\{{[A-Z][a-z].*|[A-Z]++[a-z]{{3}}\w*+[({{](?!\d){_ARGUMENTS}"
)
_CALL = lazy(rf"(?![a-z]{{1,2}}\d++[(\[])[a-z_](?:[a-z_.]|\d++[._])[\w.]*+[(\[]{_ARGUMENTS}")
_CALL_GOES_ON = lazy(r"""[^\n]*[)\]"']|[^\n]*[(\[,]$""", re.MULTILINE)
_ATTRIBUTE = lazy(r"(?:self|args|opts?|os|cfg|conf|config|settings)\.[A-Za-z_.]+")
_TYPE = lazy(r"(?:str|bytes|bool|int|Optional|Union|SecretStr|list|List)(?:[\[|][A-Za-z][\w.,|\[\]]*)?[,:]?")
_PARAMETERS = lazy(r"\bdef \w++\([^\n)]*+\Z")
_CLASS = lazy(r"[A-Za-z][\w.\[\]|]*+")
_PROSE = lazy(r"(?:[A-Za-z][a-z]*+(?:[A-Z'-][a-z]++)*+|[A-Z]{2,5}|\d{1,3})[.,]?|\S+:|https?://\S*")
_AFTER_STRING = lazy(r"[)\]}]++(?:[,;:]?\s|\Z)|,\s| [+%] ")
_MEASUREMENT = lazy(r"-?\d{1,3}|\d{1,6}(?:\.\d+(?:m?s)?|m?s)")
_VARIABLE_NAME = lazy(r"[A-Z][A-Z0-9]*+(?:_[A-Z][A-Z0-9]*+)++")
_SECRET_OBJECT = lazy(r"(?i)-*secrets?|.*pull[_.-]?secrets?")
_OBJECT_NAME = lazy(r"(?![0-9a-f]{8}-[0-9a-f]{4}-)(?:[a-z]+|[a-z0-9]{1,15}(?:[-./][a-z0-9]{1,15})+)")
_NEXT_ARGUMENT = lazy(rf"(?:{QUOTE})?(?: |, ?(?={QUOTE}))(?:{QUOTE})?(\w[\w+=-]*+|{re.escape(MASK)})(?![^\s\"'\\])")
_CELL_END = lazy(r"\Z|[\n\t]|  | ?[|\u2502\u2503]")
_SETS = lazy(r"(?:\b(?:set|setenv|config|ENV)|\blogin \S+|\bmachine \S+)(?: --?\w+)? \Z")
_FLAG = lazy(r"-\w|--?[a-z][a-z0-9_.-]*+(?:=.*)?")
_AFTER_FLAG = frozenset({"is", "was", "must", "flag", "option", "argument", "or", "and", "to", "not", "requires"})


def find(text: str, lower: str) -> Iterator[Span]:
    done = 0
    for name in names.find(text, lower):
        if name.end > done:
            spans = [(start, scrambled_end(text, end)) for start, end in _linked(text, name)]
            if spans and name.text.startswith("--"):
                spans += _further_arguments(text, name, spans[-1][1])
            done = max((end for _, end in spans), default=done)
            yield from spans or _unlinked(text, name)
    if "auth" in lower or "cred" in lower or "login" in lower:
        yield from _pairs(text)


def _further_arguments(text: str, name: Name, position: int) -> Iterator[Span]:
    """Yields the values after the first of a flag that takes several, as in `--api-key K1 K2`."""
    takes_keys = name.text.endswith(("key", "keys", "tokens"))
    while argument := _NEXT_ARGUMENT.match(text, position):
        value = argument[1][:_JUDGED]
        is_key = takes_keys and not (_PROSE.fullmatch(value) or "=" in value.rstrip("="))
        if not (is_key or value == MASK or is_generated(value)):
            return
        yield argument.span(1)
        position = argument.end()


def _pairs(text: str) -> Iterator[Span]:
    position = 0
    while pair := _PAIR.search(text, position):
        position = value_end(text, pair.end(), pair["quote"], len(text))
        value = text[pair.end() : position][:_JUDGED]
        # "Missing credentials: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY']" lists names.
        if not (_NO_SECRET.fullmatch(value) or (is_plain(value) and names.sort_of(value))):
            yield pair.end(), position


def _linked(text: str, name: Name) -> Iterator[Span]:
    """Yields the value, or each item of the list or line of the block, that some notation ties to the name."""
    if not (found := _LINK.match(text, name.end)):
        return
    link = cast(_Link, found.lastgroup)
    if link in ("colon", "field") and (block := _BLOCK.match(text, found.end())):
        key = text.rfind("value", name.end, found.end()) if link == "field" else name.start
        yield from _block(text, name, lines_below(text, max(key, name.start), block.end()), bool(block["scalar"]))
        return
    if text.startswith(MASK, found.end()):
        yield found.end(), found.end() + len(MASK)
        return
    opening = wrapping = _WRAPPING.match(text, found.end())
    assert wrapping
    if not wrapping["quote"] and link == "call":
        return
    if not wrapping["quote"] and (bracketed := _BRACKETED.match(text, found.end(), found.end() + 5000)):
        inner = bracketed[0].strip("[]{}")
        if link in ("equals", "colon", "field") and (link == "field" or not is_plain(inner)):
            if _is_secret(text, name, found, link, bracketed.start(), inner[:_JUDGED], quoted=True):
                yield bracketed.span()
            return
    while opening:
        start, quote = opening.end(), opening["quote"]
        value = text[start : value_end(text, start, quote, start + _JUDGED)]
        is_key = wrapping["bracket"] and quote and text.startswith(":", start + len(value) + len(quote))
        if is_key or not _is_secret(text, name, found, link, start, value, quoted=bool(quote)):
            is_assigned = link == "equals" or (link == "colon" and found[0] != ":") or name.text.startswith("--")
            if is_assigned and name.sort != "maybe" and opening is wrapping:
                end = scrambled_end(text, found.end())
                if end - found.end() >= _SHORTEST_SCRAMBLED:
                    yield found.end(), end
            return
        end = value_end(text, start, quote, len(text))
        yield start, end
        if not quote or not text.startswith(quote, end):
            return
        opening = _NEXT_ITEM.match(text, end + len(quote))
        # Outside a list, only a long string that Python has printed in pieces goes on.
        if opening and not wrapping["bracket"] and not (opening[0].startswith("\n ") and text[end - 1] in " n"):
            return


def _block(text: str, name: Name, lines: Iterator[Span], is_scalar: bool) -> Iterator[Span]:
    for start, end in lines:
        if not is_scalar:
            start += 2 * text.startswith("- ", start)
        line = text[start:end][:_JUDGED]
        if is_scalar and name.sort != "maybe":
            yield start, end
        elif " " in line or line.endswith(":") or _NO_SECRET.fullmatch(line):
            return
        elif is_generated(line) or name.sort == "password" or (name.sort == "secret" and not is_plain(line)):
            yield start, end
        elif line != MASK:
            return


def _unlinked(text: str, name: Name) -> Iterator[Span]:
    """Yields a generated word among the next few, as in "the API key that you gave, ..., is wrong"."""
    if text.endswith(("/", "@"), 0, name.start) or text.startswith("/", name.end):
        return
    if text.endswith(("'", '"'), 0, name.start) and name.sort != "maybe":
        lead = text[max(name.start - 30, 0) : name.start].lower()
        if "name" in lead and (first := _VALUE_FIRST.search(text, max(name.start - 2100, 0), name.start)):
            yield first.span(1)
    reach = _NEARBY.match(text, name.end)
    assert reach
    for word in _NEARBY_WORD.finditer(text, name.end, reach.end() + _JUDGED):
        if word.start() > reach.end():
            return
        if is_generated(word[0]) and not is_labelled(text, word.start()):
            is_name = "-" in word[0] and word[0].islower()  # Or a UUID, which is mostly an id.
            if not is_name and (not word[0].isalpha() or len(word[0]) >= 20):
                whole = _NEARBY_WORD.match(text, word.start())
                yield (whole or word).span()
            return


def _is_secret(
    text: str, name: Name, found: re.Match[str], link: _Link, start: int, value: str, *, quoted: bool
) -> bool:
    """Tells whether the value at `start`, which `link` ties to the name, is a secret and not code, prose or a name."""
    before, after = text[max(name.start - 60, 0) : name.start], text[start + len(value) : start + len(value) + 60]
    if value == MASK:
        return True
    # In input("Password: "), the quote closes a string.
    if not value.strip() or value.endswith(MASK) or (quoted and _AFTER_STRING.match(value)):
        return False
    if before.endswith("/") and link in ("colon", "space", "column", "comma") and not quoted:
        return False  # The end of a URL, a path or an image's name.
    is_flag = name.text.startswith("-")
    # No source code stands after a flag or in a shell's assignment.
    is_literal = is_flag or (name.text.isupper() and (found[0] == "=" or link == "column")) or link == "field"
    may_be_code = not (quoted or is_literal or (name.sort == "password" and link == "colon" and not found["closing"]))
    if may_be_code and _is_expression(value, after):
        return False
    if (not (quoted or is_literal) and _STRUCTURE.fullmatch(value)) or _names_object(name, link, value):
        return False
    if is_generated(value) and value[0] != "/" and not (quoted and _is_expression(value, after)):
        return not (" " in value and name.sort == "maybe") and not PLACEHOLDER.fullmatch(value)
    if _NO_SECRET.fullmatch(value):
        return False
    if _VARIABLE_NAME.fullmatch(value) and names.sort_of(value) and not is_literal:
        # "Missing credentials: ['HF_TOKEN']" and login(token=HF_TOKEN) name the variable that holds the secret.
        is_listed = "[" in text[found.end() : start]
        if is_listed or (may_be_code and (found[0] != "=" or after.startswith((",", ")")))):
            return False
    if name.sort == "maybe":
        return _is_secret_after_common_word(name, link, value, quoted=quoted)
    if name.sort == "secret" and _MEASUREMENT.fullmatch(value) and (len(value) == 1 or not (is_literal or quoted)):
        return False
    if is_flag and link in ("space", "comma", "column"):
        metavariable = value.lstrip("[") == name.text.lstrip("-").replace("-", "_").upper()
        listed = link != "comma" or quoted
        return listed and not (_FLAG.fullmatch(value) or metavariable or value in _AFTER_FLAG)
    match link:
        case "field":
            return True
        case "equals":
            return quoted or not _is_variable(name, found[0], value, after)
        case "colon":
            return quoted or _is_setting(name, found[0], value, before, after)
        case "column":
            is_variable = name.text.isupper() and "_" in name.text and not (value.isupper() and value.isalpha())
            return (quoted or bool(_CELL_END.match(after))) and (is_variable or not is_plain(value))
        case "comma":
            is_pair = before.rstrip("\\\"'b").endswith(("(", "[")) and after.lstrip("\\\"'").startswith((")", "]"))
            is_word = is_plain(value) and not (name.sort == "password" and value.isalpha() and "(" in before[-3:])
            return is_pair and (quoted or found[0] == ",") and not is_word and not names.sort_of(value)
        case "call":
            return quoted and name.sort == "password" and " " not in value and "get" not in name.text.lower()
        case "space":
            if found["closing"]:
                return False
            if _SETS.search(before) and (quoted or after[:1] in ("", "\n", "'", '"') or after.startswith(" -")):
                return not _PROSE.fullmatch(value) or "_" in name.text or "login " in before or "machine " in before
            has_digit = re.search(r"[A-Za-z][^\s.:=-]*\d", value) and not is_plain(value.rstrip(".:])"))
            return name.sort == "password" and (quoted or bool(has_digit))


def _is_secret_after_common_word(name: Name, link: _Link, value: str, *, quoted: bool) -> bool:
    """Judges a value that does not look generated, after a name such as `auth` or `DB_PASSWORD_PROD`."""
    lower = name.text.lower()
    is_variable = name.text.isupper() and lower.endswith(("_key", "_auth"))
    if (link in ("field", "column") and is_variable) or (link == "field" and lower == "authorization"):
        return link == "field" or not _PROSE.fullmatch(value)
    if link not in ("equals", "colon", "field"):
        return False
    if lower.endswith("auth"):  # As in Docker's and npm's settings, or user:password.
        encoded = quoted and len(value) >= 12 and value.rstrip("=").isalnum() and not _PROSE.fullmatch(value)
        if encoded or re.fullmatch(r"\w+:[^\s/:]{4,}", value):
            return True
    certain = is_variable or "pass" in lower
    return certain and value.isascii() and bool(re.fullmatch(r"[^\s/.]{6,}", value)) and not is_plain(value)


def _is_expression(value: str, after: str) -> bool:
    """Tells whether a value is a call, an index or an attribute, as in the source lines of a traceback."""
    return bool(_ATTRIBUTE.fullmatch(value) or (_CALL.fullmatch(value) and _CALL_GOES_ON.match(value + after)))


def _is_variable(name: Name, link: str, value: str, after: str) -> bool:
    """Tells whether an unquoted value after `=` or `==` is a variable in source code."""
    if "==" in link or "] = " in link:
        return is_plain(value.rstrip(":"))
    last_word = re.split("[_.-]", name.text)[-1].lower()
    return value.replace("_", "").isalpha() and value.lower().endswith(last_word) and after[:1] in (",", ")")


def _is_setting(name: Name, link: str, value: str, before: str, after: str) -> bool:
    """Tells `name: value` from a sentence, a typed parameter, an image's tag and a port's name."""
    if _TYPE.fullmatch(value) or (_PARAMETERS.search(before) and _CLASS.fullmatch(value)):
        return False
    is_sure = name.sort == "password" or any(map(is_generated, re.split("[./]", value)))
    if link == ":":
        return not before.endswith(":") and (is_sure or not name.text.islower())
    if not _PROSE.fullmatch(value):
        return not link.startswith(" ") or is_sure
    # One plain word is a value only where the line is a setting, and not a sentence that runs on.
    runs_on = value.endswith(":") or (after[:1] == " " and after[1:2].strip() != "")
    return not runs_on and (name.sort == "password" or "_" in name.text or not before.rstrip(" ")[-1:].isalpha())


def _names_object(name: Name, link: _Link, value: str) -> bool:
    """Tells whether the value is the name of a Kubernetes Secret, as in `secret: db` or `--pull-secret regcred-v2`."""
    may_name = link == "colon" or (link != "field" and not value.isalpha())
    return may_name and bool(_SECRET_OBJECT.fullmatch(name.text) and _OBJECT_NAME.fullmatch(value))
