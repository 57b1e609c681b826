"""The machine's own Chromium, headless, and a real `serve` process for it to visit."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.program import Running
from tests.support.waiting import wait_until

PLAIN_HOST = "firstfault.test"
"""In the browser it leads to loopback, yet is no secure context. No other name resolves there."""
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("PATH lacks chromium")
    rules = f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic", rules])
        yield browser
        browser.close()


@contextmanager
def tab(browser, url, **options):
    """Fails on anything in the console, which includes a breach of the CSP, on a dialog, and on a request elsewhere."""
    troubles = []
    with browser.new_context(**{"base_url": url, "viewport": DESKTOP, **options}) as context:
        page = context.new_page()
        page.on("console", lambda message: "status of 40" in message.text or troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(url) or troubles.append(request.url))
        page.on("response", lambda got: got.ok or got.request.is_navigation_request() or troubles.append(got.url))
        yield page
    assert not troubles


def page_url(output):
    found = re.search(r"The web page is at (http://127\.0\.0\.1:\d+/)", output)
    return found and found[1]


class Serve(Running):
    """A `firstfault serve` process on a free port of loopback."""

    def __init__(self, *arguments, **options):
        super().__init__("serve", "--listen", "0", *arguments, **options)

    def __enter__(self):
        super().__enter__()
        try:
            wait_until(lambda: self.process.poll() is not None or page_url(self.output), "the page to be served")
            self.url = page_url(self.output)
            assert self.url, self.output
        except BaseException:
            self.__exit__()
            raise
        return self
