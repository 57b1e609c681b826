"""Keeps a run away from the user's cluster, Slack, database and proxies."""

from collections.abc import Iterable
from pathlib import Path

_AMBIENT = ("KUBECONFIG", "KUBERNETES_", "SLACK_", "PAGERDUTY_", "FIRSTFAULT_", "XDG_")
_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}


def ambient_names(environment: Iterable[str]) -> list[str]:
    return [name for name in environment if name.startswith(_AMBIENT) or name.lower().endswith("_proxy")]


def home_at(home: Path) -> dict[str, str]:
    return {"HOME": str(home)} | {f"XDG_{name}_HOME": str(home / folder) for name, folder in _FOLDERS.items()}
