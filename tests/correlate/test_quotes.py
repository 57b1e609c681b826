"""A quote of a container's output never becomes a plain string by accident."""

import ast
import pickle
from pathlib import Path

import pytest

import correlate
from correlate.quotes import quoted, shown, withheld

TEXT = "It exits" + quoted(": private", ".") + " Twice."


def test_a_quote_is_shown_or_replaced():
    assert (shown(TEXT), withheld(TEXT)) == ("It exits: private Twice.", "It exits. Twice.")
    assert (shown(quoted(TEXT, "Gone.")), withheld(quoted(TEXT, "Gone."))) == (shown(TEXT), "Gone.")
    assert withheld("Plain. " + quoted("private")) == "Plain."
    assert pickle.loads(pickle.dumps(TEXT)) == TEXT


def test_no_character_in_a_quote_ends_it():
    text = "a\x01b\x02c\x03d"
    assert (shown(quoted(text)), withheld(quoted(text))) == (text, "")


@pytest.mark.parametrize(
    "convert",
    [lambda text: f"{text}", lambda text: f"{text:.9}", str, "{}".format, "%s".__mod__, lambda text: "".join([text])],
)
def test_making_a_string_of_it_fails(convert):
    with pytest.raises(TypeError):
        convert(TEXT)


def test_its_repr_leaves_the_quote_out():
    assert "private" not in f"{TEXT!r} {[TEXT]}"


def test_no_f_string_holds_a_findings_words():
    """Such a line would work until the day that the words hold a quote, and mypy does not check f-strings."""
    misuses = [
        f"{path.name}:{field.lineno}"
        for path in Path(correlate.__file__).parent.rglob("*.py")
        for field in ast.walk(ast.parse(path.read_text()))
        if isinstance(field, ast.FormattedValue) and ast.unparse(field.value).endswith((".what", ".evidence[0]"))
    ]
    assert misuses == []
