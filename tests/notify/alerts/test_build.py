import re
import subprocess
import sys

import msgspec
import pytest
import yaml

from notify.alerts.build import build_sink
from notify.alerts.settings import SinkSettings
from notify.errors import NotifyError
from tests.support.manual import ROOT, section

MANUAL = section("routing.md", "Sinks")
ENVIRON = {
    "PAGERDUTY_ROUTING_KEY": "k" * 32 + "\n",
    "TICKETS_URL": "https://127.0.0.1/hush",
    "TICKETS_SECRET": "hush",
    "BLANK": " ",
    "SPACED": "hush hush",
    "BAD_BASE64": "whsec_hush!",
    "NO_KEY": "whsec_",
}
PAGERDUTY = {"type": "pagerduty", "name": "a"}
ALERTMANAGER = {"type": "alertmanager", "name": "a", "url": "http://127.0.0.1"}
WEBHOOK = {"type": "webhook", "name": "a", "url_env": "TICKETS_URL", "secret_env": "TICKETS_SECRET"}


def test_the_manuals_settings_build_and_each_is_explained():
    entries = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])["sinks"]
    listed = msgspec.convert(entries, list[SinkSettings])
    sinks = [build_sink(each, ENVIRON, ca_file=None) for each in listed]
    names = ["PagerDuty (pager)", "Alertmanager (prometheus)", "Webhook (tickets)"]
    assert [each.describe() for each in listed] == [sink.describe() for sink in sinks] == names
    assert [(each.pages, each.logs) for each in listed] == [(True, True), (False, True), (False, False)]
    assert [sink.refresh for sink in sinks] == [None, 60, None]
    assert all(f"`{field}`" in MANUAL for each in listed for field in each.__struct_fields__)


@pytest.mark.parametrize("entry", [PAGERDUTY, ALERTMANAGER, WEBHOOK])
def test_a_secret_has_no_place_in_the_settings(entry):
    with pytest.raises(msgspec.ValidationError, match="unknown field `secret`"):
        msgspec.convert(entry | {"secret": "hush"}, SinkSettings)


@pytest.mark.parametrize(
    ("entry", "remedy"),
    [
        (PAGERDUTY | {"routing_key_env": "UNSET"}, "needs UNSET"),
        (PAGERDUTY | {"routing_key_env": "BLANK"}, "needs BLANK"),
        (PAGERDUTY | {"routing_key_env": "HUSH" * 8}, "the variable that routing_key_env names"),
        (PAGERDUTY | {"routing_key_env": "TICKETS_SECRET"}, "32 characters"),
        (PAGERDUTY | {"url": "127.0.0.1"}, "not a URL"),
        (ALERTMANAGER | {"url": "http://ana:hush@127.0.0.1"}, "not a URL"),
        (ALERTMANAGER | {"url": "http://:hush@127.0.0.1"}, "not a URL"),
        (ALERTMANAGER | {"username": "ana", "password_env": "UNSET"}, "needs UNSET"),
        (ALERTMANAGER | {"token_env": "SPACED"}, "Check SPACED"),
        (WEBHOOK | {"url_env": "TICKETS_SECRET"}, "TICKETS_SECRET is not a URL"),
        (WEBHOOK | {"url_env": "https://127.0.0.1/hush"}, "the variable that url_env names"),
        (WEBHOOK | {"secret_env": "BAD_BASE64"}, "not base64"),
        (WEBHOOK | {"secret_env": "NO_KEY"}, "not base64"),
    ],
)
def test_a_wrong_setting_is_named_without_its_secret(entry, remedy):
    with pytest.raises(NotifyError, match=remedy) as caught:
        build_sink(msgspec.convert(entry, SinkSettings), ENVIRON, ca_file=None)
    assert "hush" not in str(caught.value).lower()


def test_a_missing_ca_file_is_named(tmp_path):
    with pytest.raises(NotifyError, match="Cannot use the ca_file"):
        build_sink(msgspec.convert(WEBHOOK, SinkSettings), ENVIRON, ca_file=str(tmp_path / "ca.pem"))


def test_the_settings_load_nothing_else_of_ours():
    code = "import sys, notify.alerts.settings; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    ours = {name for name in loaded if name.startswith(("notify", "storage", "correlate", "ingest"))}
    assert ours == {"notify", "notify.alerts", "notify.alerts.settings"}
