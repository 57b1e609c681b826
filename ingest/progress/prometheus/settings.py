"""Defines the `prometheus` section of the settings. Cheap to import."""

import re
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

TOKEN = "FIRSTFAULT_PROMETHEUS_TOKEN"


class PrometheusSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str | None = None
    """What comes before `/api/v1/query`."""
    labels: dict[str, str] = {}
    """Selects this cluster's series, where one Prometheus or Thanos holds several clusters."""
    token_file: str | None = None
    """Holds the token, in place of the environment. It is read for each query, since tokens rotate."""
    username: str | None = None
    """With it, the token is sent as the password of a basic login."""
    ca_file: str | None = None
    interval: Annotated[float, Meta(ge=1, le=120)] = 30
    """Seconds between polls. A longer time would leave gaps between the queries' windows."""

    def __post_init__(self) -> None:
        if self.url is not None:
            force_setattr(self, "url", re.sub(r"(/api/v1(/query)?|(?<!/)/graph)?/*$", "", self.url.strip(), count=1))
