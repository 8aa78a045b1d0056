"""[kafka] and [security]: the topics, and how to reach them."""

from typing import Literal

from msgspec import Struct

from basketwatch.answers.request import TopicName
from basketwatch.durations import duration_us
from basketwatch.errors import InputError, blaming
from basketwatch.settings.values import Name, Positive


class KafkaSettings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The topics. Defaults are not stored, so a worker that lacks a newer key reads the rest."""

    prefix: TopicName = "basketwatch"
    partitions: Positive = 8
    baskets_topic: TopicName | None = None
    unique_keys: bool = False  # no two input messages share a key, so compaction drops none
    request_expiry: str = "10m"

    def __post_init__(self) -> None:
        with blaming("request_expiry"):
            if not duration_us(self.request_expiry):
                raise InputError("must be above 0")


class SecuritySettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How this process connects to Kafka. It holds no secret, only where to find one."""

    tls: bool | None = None  # by default, on if anything else here is given
    ca_file: Name | None = None
    cert_file: Name | None = None
    key_file: Name | None = None
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: Name | None = None
    password_file: Name | None = None
    allow_cleartext_password: bool = False
