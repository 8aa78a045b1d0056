"""Fills a feed from what an embedded store has emitted."""

from basketwatch.messages import OutputTopic
from basketwatch.storage.relation import Relation
from basketwatch_stream.web.feed import TOPICS, Feed


class OutboxReader:
    def __init__(self, relation: Relation) -> None:
        self.feed, self._outbox = Feed(relation.settings.monitor), relation.outbox
        last = self._outbox.next_number - 1
        self._read_to = dict.fromkeys(TOPICS, last)
        for topic in TOPICS:
            for depth in self.feed.depths(topic):
                self._read(topic, max(-1, last - depth))
                if depth > last:
                    break

    def read_on(self) -> None:
        for topic in TOPICS:
            self._read(topic, self._read_to[topic])

    def _read(self, topic: OutputTopic, after: int) -> None:
        for number, message in self._outbox.read(topic, after):
            self.feed.take(topic, number, message)
            self._read_to[topic] = max(number, self._read_to[topic])
