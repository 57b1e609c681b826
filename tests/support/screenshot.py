"""Takes the README's picture of the web page from the demo. Run `python -m tests.support.screenshot`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.browser import Serve, chromium, tab
from tests.support.manual import DOCS
from tests.support.program import run

PICTURE = DOCS / "web-page.png"


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        database, settings = folder / "demo.db", folder / "firstfault.yaml"
        settings.write_text("{}")  # Keeps the developer's own settings out of the picture.
        arguments = ("--db", database, "--config", settings)
        run("demo", *arguments, fresh=True).check_returncode()
        with (
            Serve(*arguments, folder=folder, fresh=True) as server,
            chromium() as browser,
            tab(browser, server.url, viewport={"width": 1000, "height": 800}) as page,
        ):
            page.goto("/")
            fourth_row = page.locator("ol.rows > li").nth(3).bounding_box()
            page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": 1000, "height": fourth_row["y"]})


if __name__ == "__main__":
    main()
