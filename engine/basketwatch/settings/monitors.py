"""[[monitor]] and [[monitor.watch]]."""

from typing import Literal

from msgspec import Struct

from basketwatch.answers.request import Where
from basketwatch.errors import InputError, shown
from basketwatch.settings.values import Items, Name, Positive
from basketwatch.validation import check_share

MAX_PANES = 100_000


class WatchedRule(Struct, frozen=True, forbid_unknown_fields=True):
    """A rule to alert on whenever it crosses plain thresholds."""

    name: Name
    antecedent: Items
    consequent: Items
    confidence: float = 0.5
    support: float | None = None

    def __post_init__(self) -> None:
        check_share("confidence", self.confidence, zero_allowed=True)
        if self.support is not None:
            check_share("support", self.support)


class MonitorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """One sliding window, or one for each value of `by`."""

    name: Name
    window: Name = "28d"
    support: float = 0.01
    confidence: float = 0.3
    max_length: Positive = 3
    top: Positive | Literal["all"] = 100
    slide: Name | None = None
    where: Where = {}
    by: tuple[str, ...] = ()
    alerts: bool = True
    digest: bool = True
    recent: Name | None = None
    baseline: Name | None = None
    fdr: float = 0.01
    watch: tuple[WatchedRule, ...] = ()
    level: Name | None = None

    def __post_init__(self) -> None:
        check_share("fdr", self.fdr)
        if len({rule.name for rule in self.watch}) < len(self.watch):
            raise InputError("two watched rules have the same name")
        check_share("support", self.support)
        check_share("confidence", self.confidence, zero_allowed=True)

    @property
    def title(self) -> str:
        return f"monitor {shown(self.name)}"
