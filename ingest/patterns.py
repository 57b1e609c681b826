"""Compiles a regular expression when it is first used.

Reading text takes some 300 of them, and compiling all would take a third of a short command, which uses few.
"""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = self.__dict__[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Returns a stand-in with a pattern's methods. The functions of `re` do not take it."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))
