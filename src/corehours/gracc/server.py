"""GRACC as a server. Anything short of the whole answer is an error, never a smaller total."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import Any

import pyarrow as pa

from corehours import config
from corehours.core import periods
from corehours.gracc import fetching
from corehours.gracc.aggregating import aggregate, by_fields, by_time
from corehours.gracc.client import Client, NoIndexError
from corehours.gracc.documents import CREDITED, HOURLY, Search, SummaryRow, number
from corehours.gracc.indices import Indices
from corehours.gracc.queries import Json, within_limits

PAGE = 10_000
"""OpenSearch's default limit (index.max_result_window)."""


_CORELESS = [{"range": {"WallDuration": {"gt": 0}}}, {"term": {"Processors": 0}}]


def _day(bucket: Json) -> date:
    return periods.from_ms(bucket["key"]["time"]).date()


def _table(rows: Iterable[Sequence[Any]], layout: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(layout.names, row, strict=True)) for row in rows], layout)


def _buckets(indices: Indices, search: Search, keys: Json, metrics: Json) -> list[Json]:
    parts = within_limits(search)
    return [b for part in parts for b in aggregate(indices, part, keys, metrics, PAGE)[0]]


class Server:
    """Answers the questions of `documents.Gracc` from an OpenSearch server."""

    def __init__(self, url: str, settings: config.Gracc) -> None:
        self._client, self._settings = Client(url, settings), settings

    def close(self) -> None:
        """Frees any scrolls that are still open, and closes the connections."""
        self._client.close()

    def hourly(self, search: Search) -> pa.Table:
        """The raw documents added up by the server, by the UTC hour of their end."""
        names = ("ProbeName", "SiteName", "VOName", "ResourceType")
        metrics = {
            "coreless": {"filter": {"bool": {"filter": _CORELESS}}},
            "wall": {"sum": {"field": "WallDuration"}},
            "hours": {"sum": {"field": "CoreHours"}},
            "cpu": {"sum": {"field": "CpuDuration"}},
            "ends": {"stats": {"field": "EndTime"}},
        }
        rows = (
            (
                b["key"]["time"],
                *(b["key"][name] for name in names),
                number(b["key"]["GPUs"]),
                b["doc_count"],
                b["coreless"]["doc_count"],
                *(b[name]["value"] for name in ("wall", "hours", "cpu")),
                b["ends"]["sum"],
                int(b["ends"]["min"]),
                int(b["ends"]["max"]),
            )
            for b in self._raw_buckets(search, "1h", (*names, "GPUs"), metrics)
        )
        return _table(rows, HOURLY)

    def credited(self, search: Search) -> pa.Table:
        """Whose jobs each probe reported on each day."""
        buckets = self._raw_buckets(search, "1d", ("ProbeName", "LocalUserId"), {})
        rows = ((_day(b), b["key"]["ProbeName"], b["key"]["LocalUserId"]) for b in buckets)
        return _table(dict.fromkeys(rows), CREDITED)

    def summary(self, search: Search) -> list[SummaryRow] | None:
        """What the summary index credits; None if there is no such index."""
        keys = by_time("1d") | by_fields("SiteName", "VOName", "ProbeName")
        metrics = {"hours": {"sum": {"field": "CoreHours"}}}
        buckets = self._if_present(
            self._settings.summary_index, lambda indices: _buckets(indices, search, keys, metrics)
        )
        if buckets is None:
            return None
        return [
            SummaryRow(
                _day(b),
                b["key"]["SiteName"],
                b["key"]["VOName"],
                b["hours"]["value"],
                b["key"]["ProbeName"],
            )
            for b in buckets
            if not search.quarantined
        ]

    def find(self, search: Search) -> Iterator[pa.Table]:
        """Yields all the raw documents that match, a page at a time, or raises an error."""
        pieces = self._from_raw(search, lambda indices: fetching.plan(indices, search, PAGE))
        yield from fetching.fetch(pieces, PAGE)

    def _raw_buckets(
        self, search: Search, step: str, by: Sequence[str], metrics: Json
    ) -> list[Json]:
        keys = by_time(step) | by_fields(*by)
        return self._from_raw(search, lambda indices: _buckets(indices, search, keys, metrics))

    def _from_raw[Item](self, search: Search, ask: Callable[[Indices], list[Item]]) -> list[Item]:
        """Asks the raw indices, which must exist, or the quarantine, which need not."""
        if search.quarantined:
            return self._if_present(self._settings.quarantine_index, ask) or []
        if (answer := self._if_present(self._settings.index, ask)) is None:
            raise self._client.no_index()
        return answer

    def _if_present[Item](
        self, pattern: str, ask: Callable[[Indices], list[Item]]
    ) -> list[Item] | None:
        """Asks the indices of a pattern; None if it is empty or matches no index."""
        try:
            return ask(Indices(self._client, pattern)) if pattern else None
        except NoIndexError:
            if "," in pattern:  # One absent name fails the search of the others too.
                raise
            return None
