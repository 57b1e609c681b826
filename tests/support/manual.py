"""Writes docs/causes.md from the tables in the code. `make docs` runs it, and a test checks the page."""

from pathlib import Path

from correlate.describe.causes import CAUSES
from correlate.silence import SILENCES
from ingest.kinds import BUILT_IN

PAGE = Path(__file__).parents[2] / "docs/causes.md"


def causes_page():
    families = {}
    for kind in BUILT_IN:
        families.setdefault(kind.family or "Kubernetes", []).append(f"`{kind.resource}`")
    lines = [
        "# Causes",
        "",
        "`make docs` generates this page from the tables in `correlate/` and `ingest/kinds.py`. The fixer is the",
        "usual one; [evidence can overrule it](incidents.md#severity-and-fixer).",
        "",
        "| Cause | The subject… | Fixer | Meaning |",
        "|---|---|---|---|",
        *(
            f"| `{name}` | {each.title} | {each.fixer} | {each.explanation} |"
            for name, each in (CAUSES | SILENCES).items()
        ),
        "",
        "## Kinds",
        "",
        "Each is watched if the cluster serves it. Pods of any other kind are grouped under it by owner reference.",
        "",
        "| Family | Resources |",
        "|---|---|",
        *(f"| {family.capitalize()} | {', '.join(resources)} |" for family, resources in families.items()),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(causes_page())
