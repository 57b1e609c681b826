"""A real `watch` process with a fake Slack, and a way to hand it incidents that no control plane would produce."""

import json
import time
from contextlib import contextmanager

from storage.store import Store
from tests.support.faults import TIMING
from tests.support.incidents import opened
from tests.support.program import Watch, run
from tests.support.waiting import wait_until


class OnCall:
    def __init__(self, cluster, slack, folder, /, *flags, name="prod", db=None, env=None, **settings):
        folder.mkdir(exist_ok=True)
        self.slack, self.name, self.namespace = slack, name, cluster.namespace()
        self.db, self.config = db or str(folder / "firstfault.db"), folder / "firstfault.yaml"
        reach = {"kubeconfig": str(cluster.kubeconfig), "namespaces": [self.namespace], "cluster": name, "db": self.db}
        settings["slack"] = {"channel": slack.channel, "api_url": slack.api_url, **settings.get("slack", {})}
        self.config.write_text(json.dumps({"timing": TIMING, **reach, **settings}))
        self.env = {"SLACK_BOT_TOKEN": slack.token, "SLACK_APP_TOKEN": slack.app_token, **(env or {})}
        self.watch = Watch(*flags, env=self.env, folder=folder)

    @contextmanager
    def running(self):
        """Ends with SIGKILL."""
        with self.watch:
            wait_until(self.watch.is_judging, "the listing")
            yield self
        assert "Traceback" not in self.watch.output
        assert "secret" not in self.watch.output

    def commit(self, *changes):
        with Store.open(self.db) as store:
            store.commit(self.name, changes, watched_until=time.time())

    def post(self, name, where=None, **fields):
        """Returns the change and its message."""
        now = time.time()
        self.commit(change := opened(name, onset=now, opened_at=now, updated_at=now, **fields))
        where = where or self.slack
        return change, wait_until(lambda: next((m for m in where.messages if f"/{name} " in m.text), None), name)

    def run(self, *arguments):
        return run(*arguments, "--config", self.config, env=self.env)

    def acts(self, change):
        with Store.open(self.db) as store:
            return [(each.kind, each.actor) for each in store.timeline(change.incident.id)[1:]]


def shows(message, text):
    return wait_until(lambda: text in message.visible_text(), f"the message to show {text!r}")
