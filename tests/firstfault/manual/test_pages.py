import re
from urllib.parse import urlsplit

import pytest

from correlate.causes import CAUSES
from correlate.own.incidents import OWN_CAUSES
from correlate.timing import Timing
from firstfault.settings import Settings
from ingest.kinds import BUILT_IN
from tests.support.manual import DOCS, GENERATED, PATTERNS, ROOT, filled, section

README = ROOT / "README.md"
PAGES = [README, *sorted(DOCS.glob("*.md")), ROOT / "CHANGELOG.md", *sorted(ROOT.glob("tests/*/README.md"))]
FOLDERS = "ingest|correlate|storage|notify|firstfault|tests|deploy|benchmarks|docs"


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def links_of(page):
    """Returns each file and anchor in this repository that the page links to."""
    links = map(urlsplit, re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))))
    return [
        ((page.parent / link.path).resolve() if link.path else page, link.fragment) for link in links if not link.scheme
    ]


def anchors_of(page):
    """Returns the anchors that GitHub makes of the page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)$", prose_of(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def files_named_in(file):
    """Returns the paths from the repository's root that the file names, also in code blocks, comments and strings."""
    path = rf"(?<![\w/.-])(?:{FOLDERS})/[\w/.-]*\.(?:py|md|yaml|png|gz)\b|firstfault/samples/[\w-]+\.txt"
    return set(re.findall(path, file.read_text()))


def names_in(page):
    """Returns the first code span of each table row."""
    return sorted(re.findall(r"(?m)^\|[^`\n]*`([^`]+)`", page))


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.stem)
def test_a_generated_page_is_current(page):
    assert page.read_text() == filled(page), "run make docs"


def test_every_pattern_cause_and_kind_is_listed_once():
    assert names_in(section("reference.md", "Patterns")) == sorted(PATTERNS)
    assert names_in(section("reference.md", "Causes")) == sorted(CAUSES | OWN_CAUSES)
    assert names_in(section("reference.md", "Kinds")) == sorted(kind.resource for kind in BUILT_IN)


def test_every_setting_is_listed_with_its_default():
    manual = (DOCS / "settings.md").read_text()
    listed = dict(re.findall(r"^\| `timing\.(\w+)` \| (\d+) \|", manual, re.MULTILINE))
    assert listed == {name: str(getattr(Timing(), name)) for name in Timing.__struct_fields__}
    assert all(re.search(rf"^\| (`\w+`, )*`{name}", manual, re.MULTILINE) for name in Settings.__struct_fields__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_holds(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchors_of(target).count(anchor) == 1, f"{target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(DOCS.resolve().glob("*.md")) <= {target for target, anchor in links_of(README) if not anchor}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_path_that_a_page_names_exists(page):
    named = set(re.findall(rf"`((?:{FOLDERS})/[\w/-]*(?:\.\w+|/))`", prose_of(page))) | files_named_in(page)
    to_be_written = {"notify/alerts/board.py", "tests/notify/alerts/test_board.py"}
    assert [path for path in named - to_be_written if not (ROOT / path).exists()] == []


def test_every_file_that_the_source_names_exists():
    sources = [ROOT / name for name in ("Makefile", "Dockerfile", "docker-compose.yml", "pyproject.toml", ".ci/run")]
    for folder in FOLDERS.split("|"):
        sources += (path for path in (ROOT / folder).rglob("*.*") if path.suffix in (".py", ".html", ".tpl"))
    sources += (path for path in (ROOT / "deploy").rglob("*.*") if path.suffix in (".yaml", ".txt"))
    sources = [path for path in sources if path.parent != ROOT / "tests/firstfault/manual"]
    named = {(path, str(source.relative_to(ROOT))) for source in sources for path in files_named_in(source)}
    assert ("docs/slack.md", "deploy/slack-manifest.yaml") in named
    assert [(path, source) for path, source in named if not (ROOT / path).exists()] == []
