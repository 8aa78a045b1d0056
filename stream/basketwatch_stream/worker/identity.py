"""Notices a topic that was deleted or made anew. Offsets mean nothing in a new one."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Self

from basketwatch.errors import BasketwatchError, StoreError
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.errors import ClusterError
from basketwatch_stream.kafka.topic_ids import TopicIds

_ROLES = ("baskets", "blocks", "queries", "settings")
_DOUBT_SECONDS = 5  # in which a broker may not yet have heard of a new topic


class Identities:
    """The ids that the topics had when this worker started, by role."""

    def __init__(self, cluster: Cluster, asked: TopicIds) -> None:
        self._cluster, self._asked = cluster, asked
        self.ids: Mapping[str, str] = {}

    @classmethod
    async def learn(cls, cluster: Cluster) -> Self:
        known = cls(cluster, await cluster.lasting(TopicIds))
        known.ids = await known._present_ids()
        return known

    async def check(self) -> None:
        """What was read from or written to the topics before this call was of those ones."""
        for role, id_ in (await self._present_ids()).items():
            if id_ != self.ids[role]:
                raise replaced(self._cluster, role)

    async def _present_ids(self) -> dict[str, str]:
        names = {role: self._cluster.topic(role) for role in _ROLES}
        ask = partial(self._asked.of, list(names.values()))
        for _ in range(_DOUBT_SECONDS * 10):
            found = await self._cluster.waiting.persist(ask, "describe the topics")
            if not (missing := [role for role in names if names[role] not in found]):
                return {role: found[name] for role, name in names.items()}
            await asyncio.sleep(0.1)
        raise replaced(self._cluster, missing[0])


def replaced(cluster: Cluster, role: str) -> BasketwatchError:
    what = f"{cluster.topic(role)} was deleted or made anew"
    if role == "baskets":
        return StoreError(
            f"{what}, and offsets name baskets; start workers with another [kafka] prefix and "
            "empty data folders, and give this topic as kafka.baskets_topic"
        )
    if role == "blocks":
        return StoreError(
            f"{what}; keep this worker's folder, which holds what it held, and start workers with "
            "empty data folders, to read the input again"
        )
    return ClusterError(f"{what}; start the worker again")
