"""Lists what is wrong or doubtful in settings files."""

from collections.abc import Sequence
from pathlib import Path

from correlate.text import count
from firstfault.commands.output import DATA, Form, print_data, print_lines
from firstfault.settings import check, file_of
from firstfault.settings.doubts import doubts
from firstfault.settings.problems import Problem, in_order
from notify.wording import one_line


def print_check(files: Sequence[Path | None], form: Form, *, helm: bool) -> bool:
    """Prints the problems, and returns whether there is no error."""
    found = []
    for path in map(file_of, files):
        checked = check(path, under="settings" if helm else None)
        problems = in_order([*checked.read.problems, *doubts(checked)])
        found += problems
        if form not in DATA:
            print_lines(one_line(str(line)) for line in (*problems, f"{path} {_verdict(problems)}."))
    is_valid = not any(problem.is_error for problem in found)
    if form in DATA:
        rows = [
            {"source": place.source, "line": place.line, "level": "error" if is_error else "warning", "text": text}
            for place, text, is_error in found
        ]
        print_data({"valid": is_valid, "problems": rows}, form)
    return is_valid


def _verdict(problems: Sequence[Problem]) -> str:
    errors = sum(problem.is_error for problem in problems)
    verdict = f"has {count(errors, 'error')}" if errors else "is valid"
    if warnings := len(problems) - errors:
        verdict += f"{' and' if errors else ', with'} {count(warnings, 'warning')}"
    return verdict
