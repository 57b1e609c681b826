"""Lines with made-up secrets in them, and lines with none."""

import random
import re
import uuid
from pathlib import Path
from string import ascii_letters, digits

_FOLDER = Path(__file__).parent.parent / "ingest" / "redact"
_PLACE = re.compile(r"§(hex|b64|long|uuid|weak|short|)")
_ALPHABETS = {
    "": (ascii_letters + digits, 20),
    "short": (ascii_letters + digits, 12),
    "hex": ("0123456789abcdef", 40),
    "b64": (ascii_letters + digits + "+/", 40),
    "long": (ascii_letters + digits, 1200),
}


def _paragraphs(name):
    return (_FOLDER / name).read_text().strip("\n").split("\n\n")[1:]


TEMPLATES = _paragraphs("secret_lines.txt")
PLAIN = _paragraphs("plain_lines.txt")


def filled(template, seed):
    """Returns the text and its secrets. All the §hex of one template are the same secret."""
    chance = random.Random(f"{seed} {template}")
    secrets, same = [], {}

    def secret(place):
        if place[1] == "weak":
            made = chance.choice(["hunter", "Summer", "letmein", "dragon"]) + str(chance.randrange(10, 100))
        elif place[1] == "uuid":
            made = str(uuid.UUID(int=chance.getrandbits(128)))
        else:
            alphabet, length = _ALPHABETS[place[1]]
            made = "".join(chance.choices(alphabet, k=length))
        secrets.append(same.setdefault("hex", made) if place[1] == "hex" else made)
        return secrets[-1]

    return _PLACE.sub(secret, template), secrets


def leaked(secrets, text):
    """Returns the secrets of which the text holds eight characters in a row."""
    shown = _pieces(text)
    return [secret for secret in secrets if _pieces(secret) & shown]


def _pieces(text):
    return {text[start : start + 8] for start in range(len(text) - 7)}
