"""Defines the settings under `kafka:` and `redis:`. Passwords come only from the environment."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class KafkaSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    brokers: str | None = None
    """`host:port`, or several with commas."""
    topic: Annotated[str, Meta(pattern=r"^[a-zA-Z0-9._-]{1,200}$")] = "firstfault-signals"
    partitions: Annotated[int, Meta(ge=1)] = 8
    replicas: Annotated[int, Meta(ge=1)] | None = None
    """Both apply when the topic is created. None means one replica for each broker, up to three."""
    session_timeout: Annotated[float, Meta(gt=0)] = 30
    tls: bool = False
    ca_file: str | None = None
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None


class RedisSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str | None = None
    """`redis://` or, for TLS, `rediss://`."""
    ca_file: str | None = None
    prefix: str = "firstfault"
    lease: Annotated[float, Meta(ge=1, le=3600)] = 15
    """Seconds after a watcher's last heartbeat until a standby may take over, and likewise for `serve`."""
    relist_interval: Annotated[float, Meta(ge=0)] = 30
    """The least time between two listings that workers ask for."""
