"""Reads the settings that take one value or several, and matches names against them."""

import re
from collections.abc import Callable
from fnmatch import translate
from functools import lru_cache

Words = str | tuple[str, ...]
"""A setting that takes one value, several with commas, or a list."""


def listed(words: Words) -> tuple[str, ...]:
    """Returns the single values."""
    texts = (words,) if isinstance(words, str) else words
    return tuple(word.strip() for text in texts for word in text.split(",") if word.strip() or "," not in text)


def fits(value: str, glob: str) -> bool:
    """Matches a glob with * and ?, in any case."""
    return bool(_compiled(glob).match(value)) if value else not glob


def allows(globs: Words, value: str, fits: Callable[[str, str], bool] = fits) -> bool:
    """Tells whether one glob fits, and none that starts with `!`.

    No glob allows nothing, and a missing value fits only by not being ruled out.
    """
    single = listed(globs)
    wanted = [glob for glob in single if not glob.startswith("!")]
    refused = [glob[1:] for glob in single if glob.startswith("!")]
    if any(fits(value, glob) for glob in refused):
        return False
    return any(fits(value, glob) for glob in wanted) if wanted else bool(refused)


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    # Only * and ? are special, as in the database's queries. fnmatch's translation does not backtrack without end.
    return re.compile(translate(glob.replace("[", "[[]")), re.IGNORECASE)
