import re

import pytest

from correlate.timing import Timing
from firstfault.settings import Settings, load
from tests.support.manual import PAGE, causes_page
from tests.support.program import run


def test_the_page_of_causes_is_current():
    assert PAGE.read_text() == causes_page(), "run make docs"


def test_every_setting_is_listed_with_its_default():
    manual = PAGE.with_name("settings.md").read_text()
    listed = dict(re.findall(r"^\| `timing\.(\w+)` \| (\d+) \|", manual, re.MULTILINE))
    assert listed == {name: str(getattr(Timing(), name)) for name in Timing.__struct_fields__}
    assert all(re.search(rf"^\| (`\w+`, )*`{name}", manual, re.MULTILINE) for name in Settings.__struct_fields__)


def test_the_readme_shows_an_incident_as_the_demo_prints_it():
    sample = (PAGE.parents[1] / "README.md").read_text().split("```")[1]
    assert sample in run("demo", env={"COLUMNS": "80"}).stdout


@pytest.mark.parametrize("page", ["settings", "routing", "slack", "report", "web", "history"])
def test_the_examples_of_settings_load(page, home):
    examples = re.findall(r"```yaml\n(.*?)```", PAGE.with_stem(page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        (home / "example.yaml").write_text(example)
        assert load(home / "example.yaml") != Settings()
