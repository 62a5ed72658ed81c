"""The indices behind one configured name, and how a search is sent to some of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import batched
from typing import Any, Self

from corehours.core import periods
from corehours.core.errors import CorehoursError
from corehours.gracc.client import Client, ClosedIndexError, LostShardsError
from corehours.gracc.documents import Search
from corehours.gracc.queries import Json, query

NO_DOCUMENTS = {"size": 1, "stored_fields": "_none_"}
"""A search body that asks only for counts.

Its size is not 0, since a server that searches segments side by side then calls a whole reply
`terminated_early`.
"""

_NAMES_PER_REQUEST = 40
"""OpenSearch allows 4 kB for the request's first line."""
_LAST_MS = 253_402_300_799_000
"""The end of 9999, after which Python has no dates."""
_DATED_NAME = re.compile(r"gracc\.osg\.(?:raw\d*-(\d{4}\.\d\d)|summary\d*-(\d{4}))")
"""GRACC names its raw indices by the month of EndTime, and its summaries by the year."""


@dataclass(frozen=True)
class Indices:
    """The indices that a configured pattern stands for, or some of them."""

    client: Client
    pattern: str
    """As configured: a name, an alias, a wildcard, or several with commas."""
    names: Sequence[str] | None = None
    """The only indices to search; None for all."""
    skips_closed: bool = False

    def only(self, names: Sequence[str]) -> Self:
        """The same pattern, narrowed to these indices."""
        return replace(self, names=names)

    def send(self, search: Search, body: Json, **options: Any) -> Any:
        """Sends a search to these indices. `Client.whole` has yet to check the reply."""
        index, wanted, skips_closed = self.pattern, query(search), self.skips_closed
        if self.names and self._can_go_by_name(self.names):
            index, skips_closed = ",".join(self.names), False
        elif self.names is not None:
            wanted["bool"]["filter"].append({"terms": {"_index": list(self.names)}})
        return self.client.request(
            partial(
                self.client.api.search,
                index=index,
                body=body | {"query": wanted, "track_total_hits": True},
                # A wildcard would else pass over a closed index in silence.
                expand_wildcards="open,closed",
                ignore_unavailable=skips_closed,
                # The refusal names the indices that are down, which a partial reply does not.
                allow_partial_search_results=False,
                # Each shard is first asked if it can match, by the range of its times. If not, it
                # is not searched and gets no scroll.
                pre_filter_shard_size=1,
                **options,
            )
        )

    def count_shards(self, search: Search) -> int:
        """How many shards the search runs on."""
        reply = self.send(search, NO_DOCUMENTS)
        self.client.whole(reply)
        return int(reply["_shards"]["total"] - reply["_shards"].get("skipped", 0))

    def around(self, trouble: ClosedIndexError | LostShardsError, search: Search) -> Self:
        """These indices without the closed or broken ones. Raises `trouble` if the search may need one.

        Such an index cannot show what it holds, so here alone is the date in its name believed.
        """
        if not search.ended or self.names is not None:
            raise trouble
        try:
            needed = [name for name in self._listed() if _may_hold(name, search.ended)]
        except CorehoursError:
            raise trouble from None
        for names in batched(needed, _NAMES_PER_REQUEST, strict=False):
            some = Indices(self.client, ",".join(names))
            some.count_shards(search)  # Raises if the trouble is among them.
        if isinstance(trouble, ClosedIndexError) and not self.skips_closed:
            return replace(self, skips_closed=True)
        return self.only(needed)

    def _can_go_by_name(self, names: Sequence[str]) -> bool:
        """Whether a request may name these indices. It must not bypass an alias, which may filter."""
        parts = self.pattern.split(",")
        return len(names) <= _NAMES_PER_REQUEST and all(
            any(fnmatchcase(name, part) for part in parts) for name in names
        )

    def _listed(self) -> list[str]:
        resolve = self.client.api.indices.resolve_index
        reply = self.client.request(
            partial(resolve, name=self.pattern, expand_wildcards="open,closed")
        )
        try:
            names = {index["name"] for index in reply["indices"]}
            names.update(*(alias["indices"] for alias in reply["aliases"]))
            names.update(stream["name"] for stream in reply["data_streams"])
        except KeyError, TypeError:
            raise self.client.not_opensearch("it lists no indices") from None
        return sorted(names)


def _may_hold(name: str, ended: tuple[int, int]) -> bool:
    """Whether an index may hold documents that ended in this range, judging by the date in its name."""
    if not (dated := _DATED_NAME.fullmatch(name)):
        return True
    month, year = dated.groups()

    def as_in_name(moment: int) -> str:
        time = periods.from_ms(min(max(moment, 0), _LAST_MS))
        return time.strftime("%Y.%m" if month else "%Y")

    return as_in_name(ended[0]) <= (month or year) <= as_in_name(ended[1] - 1)
