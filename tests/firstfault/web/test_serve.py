"""The real processes."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from firstfault.web.access import TOKEN
from tests.support.browser import Serve, page_url
from tests.support.cases import Case
from tests.support.fake_slack import FakeSlack
from tests.support.on_call import OnCall
from tests.support.program import run

SECRET = "secret-0123456789-abcdefghij"


def get(url, token=None):
    try:
        with urlopen(Request(url, headers={"Authorization": f"Bearer {token}"} if token else {}), timeout=30) as answer:
            return answer.status, answer.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def test_serve_logs_its_url_and_no_token_and_stops_on_sigterm(store, mnist):
    with Serve("--db", store.name, "--log-format", "json", env={TOKEN: SECRET}) as serve:
        assert [get(serve.url + path)[0] for path in ("healthz", "readyz", "")] == [200, 200, 401]
        assert "vision/mnist" in get(serve.url, SECRET)[1]
        taken = run("serve", "--db", store.name, "--listen", serve.url.split("/")[2])
        assert (taken.returncode, "already in use" in taken.stderr) == (2, True)
        serve.process.terminate()
        assert serve.process.wait() == 0
    messages = [json.loads(line)["message"] for line in serve.output.splitlines()]
    assert messages == [f"The web page is at {serve.url}", "Stopped."]


def test_serve_refuses_a_public_address_before_it_opens_anything(home):
    """Without a database it could not listen even if the refusal failed."""
    public, local = (run("serve", "--listen", at, "--db", home / "none.db") for at in ("0.0.0.0:0", "0"))
    assert (public.returncode, TOKEN in public.stderr) == (2, True)
    assert (local.returncode, "There is no database" in local.stderr) == (1, True)


def test_serve_shows_a_file_with_no_database(home):
    with Serve("--from", Case("whole-cluster-dump").input) as serve:
        assert ["vision/mnist" in get(serve.url + path)[1] for path in ("", "workloads")] == [True, True]
    assert not list(home.rglob("firstfault.db"))


def test_watch_serves_the_pages_behind_the_token_and_its_probes_without(cluster, home):
    with FakeSlack() as slack:
        on_call = OnCall(cluster, slack, home, "--listen", "0", env={TOKEN: SECRET}, web={"enabled": True})
        with on_call.running():
            change, _ = on_call.post("mnist")
            url = page_url(on_call.watch.output)
            assert [get(url + path)[0] for path in ("healthz", "metrics", "", "api/incidents")] == [200, 200, 401, 401]
            front = get(url, SECRET)[1]
            assert ("vision/mnist" in front, "not being watched" in front) == (True, False)
            assert "Owner tree" in get(f"{url}incidents/{change.incident.id}", SECRET)[1]
            clusters = json.loads(get(f"{url}api/workloads", SECRET)[1])["clusters"]
            assert "correlator" in [one["source"] for one in clusters]
            on_call.watch.process.terminate()
            assert on_call.watch.process.wait() == 0
