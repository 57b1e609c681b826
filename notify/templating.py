"""Sets up Jinja for HTML. Every value is escaped, and loses the characters that could hide or reorder text."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from notify.wording import printable


def templates_of(package: str) -> Environment:
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
