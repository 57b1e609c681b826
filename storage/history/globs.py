"""Turns globs into SQL conditions and regular expressions."""

import re
from typing import Any

from sqlalchemy import Boolean, ColumnElement
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import GenericFunction

from storage.incidents import documents


class holds(GenericFunction[bool]):
    """Tests for a substring in each database's quickest way. The substring must hold no `*` or `?`."""

    inherit_cache = True
    type = Boolean()


@compiles(holds)
def _as_sql(element: holds, compiler: SQLCompiler, **options: Any) -> str:
    whole, part = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"(strpos({whole}, {part}) > 0)"
    return f"({whole} GLOB '*' || replace({part}, '[', '[[]') || '*')"


def longest_literal(glob: str) -> str:
    return max(re.split(r"[*?]", f"{glob} "), key=len)


def as_regex(glob: str) -> str:
    return "".join(
        {"*": "[^ ]*", "?": "[^ ]"}.get(character, re.escape(character)) for character in re.sub(r"\*+", "*", glob)
    )


def is_glob(value: str) -> bool:
    return "*" in value or "?" in value


def like(text: ColumnElement[str], glob: str) -> ColumnElement[bool]:
    literal = re.sub(r"[%_\\]", r"\\\g<0>", documents.key(glob))
    return text.like(literal.replace("*", "%").replace("?", "_"), escape="\\")
