"""Loads the settings: flags first, then the environment, then the file. Secrets come only from the environment."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

import msgspec
import yaml
from msgspec import UNSET, Struct
from msgspec.structs import force_setattr
from yaml import MappingNode
from yaml.representer import SafeRepresenter

from correlate.rules import ExpectedDuration, LogSignature, Rules
from correlate.spellings import proper_kinds
from correlate.timing import Timing
from firstfault.errors import SettingsError, UsageError
from firstfault.settings.forms import FORMS
from firstfault.settings.problems import Place, Problem, in_order
from firstfault.settings.routing import routing_errors
from firstfault.settings.sections import KafkaSettings, RedisSettings, SlackSettings, StorageSettings, WebSettings
from firstfault.settings.shapes import Section, section_of
from firstfault.settings.values import Reader
from firstfault.settings.yaml_file import NULL, parse
from ingest.cluster.options import LogOptions
from ingest.kind_entry import Kind
from ingest.kinds import Catalog
from ingest.progress.prometheus.settings import PrometheusSettings
from notify import times
from notify.alerts.settings import SinkSettings
from notify.report.settings import ReportSettings
from notify.routing.match import Match, listed
from notify.routing.settings import Annotations, Escalation, LinkTemplate, Policy, QuietHours, Route
from notify.routing.targets import in_slack
from storage.db.paths import default_url

DEFAULT_FILE = Path("firstfault.yaml")
ENVIRONMENT = {
    "db": "FIRSTFAULT_DB",
    "cluster": "FIRSTFAULT_CLUSTER",
    "kafka.brokers": "FIRSTFAULT_KAFKA",
    "redis.url": "FIRSTFAULT_REDIS",
    "prometheus.url": "FIRSTFAULT_PROMETHEUS",
    "listen": "FIRSTFAULT_LISTEN",
    "log_format": "FIRSTFAULT_LOG_FORMAT",
    "slack.channel": "FIRSTFAULT_SLACK_CHANNEL",
    "slack.api_url": "FIRSTFAULT_SLACK_API_URL",
}


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    db: str = msgspec.field(default_factory=default_url)
    cluster: str | None = None
    kubeconfig: str | None = None
    context: str | None = None
    namespaces: tuple[str, ...] = ()
    kubectl_flags: tuple[str, ...] | None = None
    slack: SlackSettings = SlackSettings()
    logs: LogOptions = LogOptions()
    prometheus: PrometheusSettings = PrometheusSettings()
    timing: Timing = Timing()
    kinds: tuple[Kind, ...] = ()
    signatures: tuple[LogSignature, ...] = ()
    expected_durations: tuple[ExpectedDuration, ...] = ()
    sinks: tuple[SinkSettings, ...] = ()
    routes: tuple[Route, ...] = ()
    annotations: Annotations = Annotations()
    quiet_hours: tuple[QuietHours, ...] = ()
    escalation: Escalation = Escalation()
    links: tuple[LinkTemplate, ...] = ()
    report: ReportSettings = ReportSettings()
    web: WebSettings = WebSettings()
    kafka: KafkaSettings = KafkaSettings()
    redis: RedisSettings = RedisSettings()
    storage: StorageSettings = StorageSettings()
    retention: str | None = None
    timezone: str = "UTC"
    ca_file: str | None = None
    listen: str | int | None = None
    log_format: Literal["text", "json"] = "text"

    def __post_init__(self) -> None:
        names = {"default", "owner", *(sink.name for sink in self.sinks)}
        for sender in self.policy().senders:
            words = tuple(word if word in names or in_slack(word) else f"#{word}" for word in listed(sender.to))
            if words != listed(sender.to):
                force_setattr(sender, "to", words)
        # Matching knows the built-in kinds' spellings by itself.
        selectors: list[Match | ExpectedDuration] = [rule.match for rule in self.routes + self.quiet_hours + self.links]
        for selector in (*selectors, *self.expected_durations):
            if self.kinds and selector.kind:
                force_setattr(selector, "kind", proper_kinds(selector.kind, self.kinds))

    @property
    def least_retention(self) -> float:
        """Returns the shortest retention: a week for recurrences, or longer if an incident could still reopen."""
        return max(7 * 86400, self.timing.final, self.timing.reopen)

    @property
    def zone(self) -> ZoneInfo:
        return times.zone(self.timezone)

    @property
    def all_links(self) -> tuple[LinkTemplate, ...]:
        """Returns the links of an incident, starting with its own page if there is one."""
        if self.web.url is None:
            return self.links
        return LinkTemplate(title="Incident page", url=f"{self.web.url.rstrip('/')}/incidents/{{id}}"), *self.links

    def policy(self, *, buttons: bool = False) -> Policy:
        return Policy(
            routes=self.routes,
            annotations=self.annotations,
            quiet_hours=self.quiet_hours,
            escalation=self.escalation,
            links=self.all_links,
            timezone=self.timezone,
            budget=self.slack.budget,
            buttons=buttons,
        )

    def recording_policy(self, *, has_page: bool) -> Policy:
        """Returns a policy with no routes, since a recording must page nobody.

        `has_page` says whether the web page reads the recording's database.
        """
        links = self.all_links if has_page else self.links
        return Policy(links=links, timezone=self.timezone, budget=self.slack.budget, recording=True)

    @property
    def kubeconfig_path(self) -> Path | None:
        return Path(self.kubeconfig).expanduser().absolute() if self.kubeconfig else None

    def command_flags(self, context: str | None, *, here: bool) -> Sequence[str]:
        """Returns the flags that offered commands start with. A kubeconfig's path is given only to readers `here`."""
        if self.kubectl_flags is not None:
            return self.kubectl_flags
        path = [f"--kubeconfig={self.kubeconfig_path}"] if self.kubeconfig and here else []
        return [*path, f"--context={context}"] if context else path

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.kinds)

    @property
    def rules(self) -> Rules:
        return Rules(self.signatures, self.expected_durations)


class Checked(NamedTuple):
    settings: Settings
    """Without what is wrong."""
    read: Reader

    @property
    def errors(self) -> list[Problem]:
        return in_order(problem for problem in self.read.problems if problem.is_error)


def load(config: Path | None, flags: Mapping[str, object] | None = None) -> Settings:
    """Reads and checks the settings. `flags` maps dotted keys to values, with None for a flag that was not given."""
    checked = check(config, flags)
    if checked.errors:
        raise SettingsError([str(error) for error in checked.errors])
    return checked.settings


def file_of(config: Path | None) -> Path:
    return config or Path(os.environ.get("FIRSTFAULT_CONFIG") or DEFAULT_FILE)


def check(config: Path | None, flags: Mapping[str, object] | None = None, *, under: str | None = None) -> Checked:
    """Reads as much of the settings as is right, and notes the rest. `under` is the file's key that holds them."""
    path, read, root = file_of(config), Reader(), section_of(Settings)
    values = _read(path, read, under) if config or path != DEFAULT_FILE or path.exists() else {}
    given: dict[str, tuple[object, str]]
    # A Secret's value often ends with a line break.
    given = {key: (text, name) for key, name in ENVIRONMENT.items() if (text := os.environ.get(name, "").strip())}
    given |= {key: (value, "The command line") for key, value in (flags or {}).items() if value is not None}
    for key, (value, source) in given.items():
        if value == "":
            raise UsageError(f"The flag for {key} is empty. Give it a value, or leave it out.")
        outer, _, name = key.rpartition(".")
        section = root.keys[outer].shape if outer else root
        assert isinstance(section, Section)
        # Opening the database says better what is wrong with its URL.
        if key != "db":
            value = read.read(SafeRepresenter().represent_data(value), section.keys[name].shape, Place(source, key=key))
        if value is not UNSET:
            (values.setdefault(outer, {}) if outer else values)[name] = value
    if "namespaces" in values:
        values["namespaces"] = tuple(dict.fromkeys(values["namespaces"]))
    settings = msgspec.convert(values, Settings)
    read.problems += routing_errors(read, (str(sink.__struct_config__.tag) for sink in get_args(SinkSettings)))
    if settings.retention is not None and (times.length(settings.retention) or 0) < settings.least_retention:
        text = f"retention takes at least {settings.least_retention / 86400:g}d: timing.final and timing.reopen."
        read.problems.append(Problem(read.texts[FORMS["Settings.retention"]][0][1], text))
    return Checked(settings, read)


def _read(path: Path, read: Reader, under: str | None) -> dict[str, Any]:
    place = Place(str(path))
    try:
        document, read.problems = parse(path.read_bytes(), place.source)
        if under and isinstance(document, MappingNode):
            document = next((node for key, node in document.value if key.value == under and node.tag != NULL), None)
        values = UNSET if document is None else read.read(document, section_of(Settings), place)
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {path}: {error.strerror}. Check --config.") from None
    except (yaml.YAMLError, RecursionError):
        raise UsageError(f"{path} is not valid YAML. Check its indentation, quotes and << keys.") from None
    return {} if values is UNSET else dict(values)
