"""A request: what is asked, of which baskets, at which thresholds."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from basketwatch.errors import InputError
from basketwatch.validation import check_share, convert, unknown

CALENDAR_FILTERS = ("month", "quarter", "weekday")
MAX_ID_LENGTH = 1000
MAX_NAMED_ITEMS = 32
ITEMSET_MEASURES = ("count", "support")
RULE_MEASURES = (
    *ITEMSET_MEASURES,
    "antecedent_count",
    "consequent_count",
    "confidence",
    "lift",
    "leverage",
    "conviction",
)

Kind = Literal["rules", "itemsets", "closed", "maximal", "blocks"]
Strategy = Literal["auto", "toarm", "scan"]
Where = dict[str, str | int | list[str | int | None] | None]
Count = Annotated[int, Meta(ge=1, le=2**62)]


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    """A question about the stored baskets. Every field is optional."""

    id: Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | None = None
    kind: Kind = "rules"
    where: Where = {}
    from_: str | int | None = field(default=None, name="from")
    to: str | int | None = None
    support: float | None = None
    min_count: Count | None = None
    confidence: float = 0.5
    max_length: Count | None = None
    max_consequent: Count = 1
    contains: list[Any] = []
    antecedent: list[Any] = []
    consequent: list[Any] = []
    prune: bool = False
    sort: str = "count"
    top: Count | Literal["all"] | None = None
    strategy: Strategy = "auto"
    explain: bool = False

    def __post_init__(self) -> None:
        if self.support is not None:
            check_share("support", self.support)
            if self.min_count is not None:
                raise InputError("give support or min_count, not both")
        check_share("confidence", self.confidence, zero_allowed=True)
        measures = RULE_MEASURES if self.kind == "rules" else ITEMSET_MEASURES
        if self.sort not in measures:
            raise unknown(f"sort for {self.kind}:", self.sort, measures)
        if self.kind != "rules" and (self.antecedent or self.consequent or self.prune):
            raise InputError(
                f"antecedent, consequent and prune are for rules; for {self.kind} use contains"
            )
        if len(self.contains + self.antecedent + self.consequent) > MAX_NAMED_ITEMS:
            raise InputError(
                f"contains, antecedent and consequent may name {MAX_NAMED_ITEMS} items in all; "
                "a row must hold every one of them"
            )


def parse_request(fields: object) -> Request:
    """Check a request that arrives as a dict."""
    if not isinstance(fields, Mapping):
        raise InputError('a request is a JSON object, such as {"kind": "rules"}')
    # numpy's numbers count as Python's.
    plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in fields.items()}
    return convert(plain, Request, "request field")
