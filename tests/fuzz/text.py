"""Mutations that keep text close to what kubectl prints. Random bytes rarely leave a table or a YAML file readable."""

import re

NUMBERS = [
    "0",
    "-1",
    "1",
    "00",
    "137",
    "2147483648",
    "9" * 18,
    "9" * 30,
    "9" * 400,
    "9" * 5000,
    "1e999",
    "1.5",
    "²",
    "٣",
]
AGES = ["0s", "99999y", "99999y99999d", "57y", "<unknown>", "<invalid>", "-5m", "5", "1h1h1h1h"]
DATES = [
    *(f"{day}T00:00:00Z" for day in ("0001-01-01", "1970-01-01", "1971-01-01", "2026-02-30", "8999-12-31")),
    "9999-12-31T23:59:59Z",
    "9999-12-31T23:59:59.999999-23:59",
    "0001-01-01T00:00:00+23:59",
    "2026-12-25",
    "2026-12-25T03:00:00",
    "Fri, 31 Dec 9999 23:59:59 -2359",
    "Mon, 01 Jan 0001 00:00:00 +0000",
    "Fri, 25 Dec 2026 03:00:00 +9999",
]
WORDS = [
    *("", " ", "\n", "\t", "\0", "\x1b[2J", "\x9b", "\u202e", "\u2028", "\ud800", "İ", "ß", "a" * 300, "../..", "/"),
    *(":", "-", ".", ",", "=", '"', "'", "\\", "{", "}", "[", "]", "(", ")", "{}", "[]", "{0}", "%s", "```", "---"),
    *("<none>", "<nil>", "null", "true", ".nan", ".inf", "nan", "inf", "0/0", "!!binary aGk=", "!!set {a}", "? [a]"),
    *("1:2:3", "0x_", "&a", "*a", "<<", "@every 0s", "* * * * * *", "0 0 30 2 *", "9e99Ei", "$ kubectl ", " -n", " |"),
]

_DATE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z|\w{3}, \d+ \w{3} \d{4} [\d:]+ [+-]\d{4}")
_AGE = re.compile(r"\b(?:\d{1,5}[smhd])+\b")
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\w+")
_TOKEN = re.compile(r"\S+")
_VALUE = re.compile(r"(?<=: ).+")
_KEY = re.compile(r"[\w-]+(?=:)")
_NAME = re.compile(r"[a-z][a-z\d]*(?:-[a-z\d]+)+")


def decoded(data):
    return data.decode(errors="replace")


def encoded(text):
    return text.encode(errors="surrogatepass")


def mutate(text, other, random):
    """`other` is another input, to borrow from."""
    for _ in range(random.choice([1, 1, 2, 4, 12])):
        text = random.choice([_lines, replace_token, replace_token])(text, other, random)
    return text


def replace_token(text, other, random):
    """At one place, or wherever the same token stands, so that what referred to a name still does."""
    pattern, extremes = random.choice(
        [(_DATE, DATES), (_AGE, AGES), (_NUMBER, NUMBERS), (_VALUE, NUMBERS + DATES)]
        + [(each, WORDS) for each in (_WORD, _TOKEN, _VALUE, _KEY, _NAME)]
    )
    if not (matches := list(pattern.finditer(text))):
        return text
    match = random.choice(matches)
    new = random.choice(random.choice([extremes, pattern.findall(random.choice([text, other])) or extremes]))
    new = random.choice([new, new, new, match[0] + new])
    if random.random() < 0.25 and len(new) * text.count(match[0]) < 2**16:
        return text.replace(match[0], new)
    return text[: match.start()] + new + text[match.end() :]


def _lines(text, other, random):
    lines = text.split("\n")
    start = random.randrange(len(lines))
    end = start + random.choice([1, 1, 1, 3, 10, 100])
    chosen, borrowed = lines[start:end], random.choice([lines, other.split("\n")])
    borrowed = borrowed[random.randrange(len(borrowed)) :][: random.choice([1, 3, 10, 100])]
    cut = random.randrange(len(chosen[0]) + 1)
    lines[start:end] = random.choice(
        [
            [],
            chosen * 2,
            chosen[::-1],
            borrowed,
            borrowed + chosen,
            [" ".join(chosen)],
            [chosen[0][:cut], *chosen[1:]],
            [chosen[0][:cut], chosen[0][cut:], *chosen[1:]],
            [" ".join(each.split()) for each in chosen],
            ["  " + each for each in chosen],
        ]
    )
    return "\n".join(lines)


def repeater(text, random):
    """A function from a number to the text with one piece there that many times: some characters, or some lines."""
    lines = text.splitlines(keepends=True)
    index = random.randrange(len(lines))
    if random.random() < 0.6:
        end = index + random.choice([1, 1, 2, 5, 20, len(lines)])
        index = 0 if end > len(lines) else index
        head, piece, tail = "".join(lines[:index]), "".join(lines[index:end]), "".join(lines[end:])
    else:
        start = len("".join(lines[:index])) + random.randrange(len(lines[index]))
        head, tail = text[:start], text[start:]
        piece = random.choice([tail[: random.choice([1, 2, 5, 20])], random.choice(WORDS) or " "])
    names = random.choice([[], _NAME.findall(piece), _WORD.findall(piece)])
    name = random.choice(names) if names else None

    def grown(times):
        """The copies may differ in one name, or they would all be the same object."""
        pieces = (piece.replace(name, f"{name}{number}") if name else piece for number in range(times))
        return encoded(head + "".join(pieces) + tail)

    return grown
