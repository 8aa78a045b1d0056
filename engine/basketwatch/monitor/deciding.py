"""Decides a group's alerts and digest at one end, for the first time or again."""

from typing import NamedTuple

from basketwatch.messages import Emitted
from basketwatch.monitor.alerting import Alerting, Occasion
from basketwatch.monitor.changes import PeriodChanges
from basketwatch.monitor.group import Lengths
from basketwatch.monitor.journal import Finding, GroupKey, Journal, text_of
from basketwatch.monitor.latches import Latches
from basketwatch.monitor.telling import retell, told_of
from basketwatch.settings import MonitorSettings
from basketwatch.storage.relation import Relation
from basketwatch.swmax.swmax import SWMax


class Evidence(NamedTuple):
    """What a group is judged on. One that has sold nothing of late has none."""

    changes: PeriodChanges | None = None
    window: SWMax | None = None


class Decision(NamedTuple):
    messages: list[Emitted]
    matters_for: int  # intervals after the end, in which the finding's change can alter the news


class Decider:
    """For one pass along the ends, ascending."""

    def __init__(
        self,
        settings: MonitorSettings,
        relation: Relation,
        journal: Journal,
        inherited_to: int | None,
    ) -> None:
        self._settings, self._calendar, self._journal = settings, relation.calendar, journal
        self._lengths = Lengths.of(settings, relation.settings.blocks)
        self._alerting = Alerting(settings, relation, self._lengths)
        self._latches, self._inherited_to = Latches(journal, self._lengths.quiet), inherited_to

    def move_to(self, end: int, previous: int | None) -> None:
        self._end, self._page = end, self._journal.page(end)
        self._latches.move_to(end, previous)

    def decide(self, key: GroupKey, evidence: Evidence, silent: bool = False) -> Decision:
        """With silent=True it records the finding, and leaves what was sent as it is."""
        group, page, end = text_of(key), self._page, self._end
        news, finding = self._judged(key, evidence)
        old = page.findings.get(group)
        # Even an empty finding overrides an inherited one.
        if finding != (old or (None if page.inherited else Finding())):
            self._journal.edit(end).findings[group] = finding
        # What was sent with no journal may be unknown, and then its revision was 0.
        inherited = self._inherited_to is not None and end <= self._inherited_to
        told, is_gone = page.told.get(group, {}), evidence.window is None
        messages = [] if silent else retell(told, news, int(inherited), is_gone)
        if messages:
            just_told = {each.message["id"]: told_of(each) for each in messages}
            self._journal.edit(end).told[group] = told | just_told
        return Decision(messages, 0 if inherited else self._matters_for(old or Finding(), finding))

    def _judged(self, key: GroupKey, evidence: Evidence) -> tuple[list[Emitted], Finding]:
        (changes, window), settings, news = evidence, self._settings, []
        if window is None:
            return [], Finding()
        latches = self._latches.of(text_of(key))
        named = dict(zip(settings.by, key, strict=True))
        occasion = Occasion(named, self._calendar.label(self._end), latches)
        if changes and settings.alerts:
            news += self._alerting.alerts(changes, occasion)
        for rule in settings.watch:
            news += self._alerting.watched(rule, window, occasion)
        if changes and settings.digest:
            news += self._alerting.digest(changes, occasion)
        return news, latches.finding()

    def _matters_for(self, old: Finding, new: Finding) -> int:
        if old.significant != new.significant:
            return self._lengths.quiet
        return self._lengths.slide if old.standings != new.standings else 0
