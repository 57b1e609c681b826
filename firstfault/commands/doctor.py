"""Tries everything that `watch` depends on, and says how to mend what fails. It sends and changes nothing."""

import asyncio
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Literal, NamedTuple

from correlate.text import count
from firstfault.errors import ServiceError, UsageError
from firstfault.runtime import destinations
from firstfault.runtime.database_space.advice import summary
from firstfault.runtime.database_space.monitor import WARNING
from firstfault.runtime.heartbeat import Heartbeat
from firstfault.settings import Settings
from ingest.cluster.access import Access, probe_access
from ingest.cluster.connection import connect
from ingest.cluster.errors import ClusterError
from ingest.cluster.namespaces import Existence, find_namespaces
from ingest.progress.prometheus.census import take_census
from notify import wording
from notify.alerts.build import build_sink
from notify.errors import NotifyError
from notify.routing.match import listed
from notify.routing.settings import BROADCASTS, EMAIL, GROUP_ID, HANDLE
from notify.routing.targets import is_person
from notify.slack.api import Refused, SlackApi
from notify.slack.lookup import Directory
from storage import schema
from storage.db import engines
from storage.db.space import measure, size_of
from storage.errors import StorageError
from storage.store import Store

_LATE = 600
_SCOPES = {
    "chat:write": "nothing can be posted",
    "commands": "/firstfault does not work",
    **dict.fromkeys(
        ("channels:history", "groups:history", "im:history", "channels:read", "groups:read"),
        "a post whose answer was lost may appear twice",
    ),
    **dict.fromkeys(("im:write", "users:read", "users:read.email"), "owners get no direct message"),
    "usergroups:read": "slack.allowed_users cannot name a user group, and a mention needs its ID",
}


class CheckResult(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL"]
    text: str


def doctor(settings: Settings) -> bool:
    """Prints the result of every check. Returns whether none failed."""
    checks: dict[str, Callable[[Settings], Iterator[CheckResult]]] = {
        "Cluster": _cluster,
        "Prometheus": _prometheus,
        "Database": _database,
        "Slack": _slack,
        "Sinks": _sinks,
        "Kafka": _kafka,
        "Redis": _redis,
    }
    # All at once, so that servers that do not answer cost one time-out rather than one each.
    running = {title: _in_background(check(settings)) for title, check in checks.items()}
    failures = 0
    for title, results in running.items():
        for number, result in enumerate(results):
            if number == 0:
                print(title)
            print(f"  {result.verdict:4}  {wording.one_line(result.text)}", flush=True)
            failures += result.verdict == "FAIL"
    print(f"\n{count(failures, 'check')} failed." if failures else "\nNothing failed.")
    return not failures


def _in_background(results: Iterator[CheckResult]) -> Iterator[CheckResult]:
    """Starts to compute the results in a thread, which is a daemon so that Ctrl-C does not wait for it."""
    found: SimpleQueue[CheckResult | Exception | None] = SimpleQueue()

    def work() -> None:
        try:
            for result in results:
                found.put(result)
        except (ClusterError, StorageError, NotifyError, ServiceError, UsageError) as error:
            found.put(CheckResult("FAIL", str(error)))
        except Exception as bug:
            found.put(bug)
        finally:
            found.put(None)

    def collect() -> Iterator[CheckResult]:
        while (result := found.get()) is not None:
            if isinstance(result, Exception):
                raise result
            yield result

    threading.Thread(target=work, daemon=True).start()
    return collect()


def _attempt(success: str, call: Callable[..., object], *arguments: object) -> CheckResult:
    try:
        call(*arguments)
    except NotifyError as error:
        if isinstance(error, Refused) and error.code == "missing_scope" and arguments:
            return CheckResult("warn", f"{arguments[-1]} cannot be checked. {error}")
        return CheckResult("FAIL", str(error))
    return CheckResult("ok", success)


def _cluster(settings: Settings) -> Iterator[CheckResult]:
    async def probe() -> tuple[str | None, list[Access], dict[str, Existence]]:
        async with connect(settings.kubeconfig_path, settings.context) as connection:
            found = await probe_access(connection, settings.catalog, namespaces=settings.namespaces, logs=settings.logs)
            named = (*settings.namespaces, *(settings.logs.namespaces if settings.logs.enabled else ()))
            return connection.context, found, await find_namespaces(connection, named)

    context, probed, namespaces = asyncio.run(probe())
    accesses = [access for access in probed if not access.of_nodes]
    denied = [access for access in accesses if access.verbs]
    readable = {access.resource for access in accesses} - {access.resource for access in denied}
    yield CheckResult("ok", f"{context or 'The cluster'} answers, and {len(readable)} kinds of resource can be read.")
    refused = defaultdict(list)
    for access in denied:
        refused[access.needed, access.verbs, access.namespace].append(access)
    for (needed, verbs, namespace), group in refused.items():
        names, where = ", ".join(access.resource for access in group), namespace or "the whole cluster"
        # Without the others, faults are still seen in their pods.
        is_vital = any(access.resource in ("pods", "events") for access in group)
        remedy = "Grant that to this user" + ("" if namespace else ", or name the namespaces that it may read with -n")
        loss = "" if needed else " Only some details depend on these."
        text = f"Cannot {' or '.join(verbs)} {names} in {where} ({group[0].detail}). {remedy}.{loss}"
        yield CheckResult("FAIL" if is_vital else "warn", text)
    for access in probed:
        if access.of_nodes and access.verbs:
            text = f"Cannot {' or '.join(access.verbs)} events in {access.namespace} ({access.detail})."
            yield CheckResult("warn", f"{text} Grant that, or Events about Nodes, such as XID errors, are missed.")
    for name, existence in namespaces.items():
        if existence == "missing":
            yield CheckResult("FAIL", f"There is no such namespace: {name}. Check its name, or create it.")
        elif existence == "unknown":
            yield CheckResult("warn", f"There may be no such namespace as {name}: this user cannot read Namespaces.")


def _prometheus(settings: Settings) -> Iterator[CheckResult]:
    if settings.prometheus.url:
        yield from (CheckResult(*line) for line in asyncio.run(take_census(settings.prometheus, time.time())))


def _database(settings: Settings) -> Iterator[CheckResult]:
    """Never migrates, since that would lock out a `watch` of the last release that is still running."""
    path = engines.file_of(engines.parse(settings.db))
    if path is not None and not os.path.isdir(path) and not size_of(path):
        yield _new_file(path)
        return
    with Store.open_unchanged(settings.db) as store:
        pending = store.pending_migration()
        if pending is None or pending.current is not None:
            store.check_writable()
        if pending is not None:
            schema.check_can_upgrade(store.database)
        yield _schema(store.name, pending)
        space = measure(store.database, settings.storage.capacity_bytes)
        yield CheckResult("ok" if space.free is not None and space.free_share >= WARNING else "warn", summary(space))
        now = time.time()
        for cluster in store.clusters() if pending is None else ():
            since = min((backlog.since for backlog in store.cluster_outbox(cluster).backlog(now).values()), default=now)
            if now - since > _LATE:
                waited = wording.duration(now - since)
                yield CheckResult("warn", f"Messages about {cluster} have waited for {waited}. See its watch's log.")


def _new_file(path: Path) -> CheckResult:
    """Checks whether a SQLite database could be created where there is no file, or an empty one."""
    folder = next(parent for parent in path.parents if os.path.exists(parent))
    may_write = not os.path.exists(path) or os.access(path, os.W_OK)
    if may_write and folder.is_dir() and os.access(folder, os.W_OK | os.X_OK):
        return CheckResult("ok", f"There is no database at {path} yet. The first start can create it.")
    remedy = "Choose a writable place with --db or FIRSTFAULT_DB."
    return CheckResult("FAIL", f"There is no database at {path}, and this user cannot create it. {remedy}")


def _schema(name: str, pending: schema.PendingMigration | None) -> CheckResult:
    if pending is None:
        return CheckResult("ok", f"{name} can be written, and its schema is current.")
    if pending.current is None:
        return CheckResult("ok", f"{name} has no tables yet. The first start can create them.")
    return CheckResult(
        "warn",
        f"{name} can be written, and has schema {pending.current}. Any other command of this release will migrate it "
        f"to {pending.target}, which older releases cannot use. Stop those, and back it up, first.",
    )


def _slack(settings: Settings) -> Iterator[CheckResult]:
    sinks = destinations.only_slack(settings, buttons=bool(destinations.app_token()))
    destinations.check_reach(settings, destinations.targets(settings))
    if sinks.targets.default.service == "terminal":
        yield CheckResult("warn", "It is not set up, so incidents go to the terminal. See docs/slack.md.")
    elif sinks.slack is None:
        yield CheckResult("ok", "SLACK_WEBHOOK_URL is well-formed. A webhook cannot be tried without posting.")
    else:
        yield from _bot(sinks.slack.api)
        yield from _addresses(settings, sinks.slack)
        yield _socket_mode(settings)


def _bot(api: SlackApi) -> Iterator[CheckResult]:
    answer = api.call("auth_test")
    yield CheckResult("ok", f"SLACK_BOT_TOKEN is that of {answer['user']} in {answer['team']}.")
    granted = next((value for name, value in answer.headers.items() if name.lower() == "x-oauth-scopes"), None)
    missing = defaultdict(list)
    for scope, loss in _SCOPES.items():
        if granted is not None and scope not in granted.replace(",", " ").split():
            missing[loss].append(scope)
    for loss, scopes in missing.items():
        text = f"Without {', '.join(scopes)}, {loss}. Update the app from deploy/slack-manifest.yaml, and reinstall it."
        yield CheckResult("FAIL" if "chat:write" in scopes else "warn", text)


def _addresses(settings: Settings, slack: Directory) -> Iterator[CheckResult]:
    targets, policy = destinations.targets(settings), settings.policy()
    named = filter(None, map(targets.named, ["default", *policy.destinations]))
    for address in dict.fromkeys(target.address for target in named if target.service == "slack"):
        yield _attempt(f"{address} can be reached.", _reach, slack, address)
    for word in dict.fromkeys([*policy.mentions, *listed(settings.slack.allowed_users or ())]):
        if EMAIL.fullmatch(word) or (HANDLE.fullmatch(word) and word not in BROADCASTS):
            yield _attempt(f"{word} is in the workspace.", slack.user_id, word)
    for word in filter(GROUP_ID.fullmatch, listed(settings.slack.allowed_users or ())):
        yield _attempt(f"The members of {word} can be read.", slack.members, word)


def _reach(slack: Directory, address: str) -> None:
    if is_person(address):
        slack.api.call("users_info", address, user=slack.user_id(address))
        return
    channel = slack.api.call("conversations_info", address, channel=slack.channel_id(address))["channel"]
    if channel.get("is_archived"):
        raise NotifyError(f"{address} is archived. Unarchive it, or choose another channel.")
    if not channel.get("is_member"):
        raise NotifyError(f"The app is not in {address}. Type /invite @firstfault there.")


def _socket_mode(settings: Settings) -> CheckResult:
    if not (token := destinations.app_token()):
        return CheckResult(
            "warn", "SLACK_APP_TOKEN is not set, so there are no buttons or commands. See docs/slack.md."
        )
    api = SlackApi(token, settings.slack.api_url, settings.ca_file, "SLACK_APP_TOKEN")
    return _attempt("SLACK_APP_TOKEN can open Socket Mode connections.", api.socket_url)


def _sinks(settings: Settings) -> Iterator[CheckResult]:
    for configured in settings.sinks:
        success = f"{configured.describe()} is set up, as far as can be told without sending an alert."
        yield _attempt(success, lambda sink: build_sink(sink, os.environ, ca_file=settings.ca_file).check(), configured)
    if Heartbeat.from_environment(settings.ca_file):
        yield CheckResult("ok", "The heartbeat URL is well-formed. It is not called, as that would count as a beat.")


def _kafka(settings: Settings) -> Iterator[CheckResult]:
    if settings.kafka.brokers:
        from firstfault.fleet.kafka_client import ensure_topics

        brokers, topic = settings.kafka.brokers, settings.kafka.topic
        if missing := asyncio.run(ensure_topics(settings.kafka, dry_run=True)):
            yield CheckResult("ok", f"{brokers} answers, and the first start can create {' and '.join(missing)}.")
        else:
            yield CheckResult("ok", f"{brokers} has the topic {topic} and its dead letters.")


def _redis(settings: Settings) -> Iterator[CheckResult]:
    if settings.redis.url:
        from firstfault.fleet.redis.client import Redis

        redis = Redis(settings.redis)
        with redis.using() as client:
            client.ping()
        yield CheckResult("ok", f"{redis.name} answers.")
