"""GRACC as a server. Anything short of the whole answer is an error, never a smaller total."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import pairwise
from typing import Any

import pyarrow as pa
from opensearchpy.exceptions import OpenSearchException

from corehours import config, periods
from corehours.errors import CorehoursError
from corehours.gracc.client import Client, PartialAnswerError, no_index
from corehours.gracc.documents import (
    CREDITED,
    FIELDS,
    HOURLY,
    DayTotal,
    Search,
    SummaryRow,
    number,
    to_table,
)
from corehours.gracc.queries import Json, query, within_limits
from corehours.workers import interleaved

PAGE = 10_000
"""OpenSearch's default limit (index.max_result_window)."""
_SEARCHES_AT_ONCE = 3
"""Enough that the server works while its pages are read, and few enough for a shared one."""
_KEEP_SCROLL = "2m"
_REPLY = "_scroll_id,timed_out,_shards,hits.total,hits.hits._index,hits.hits._id,hits.hits._source"


_CORELESS = [{"range": {"WallDuration": {"gt": 0}}}, {"term": {"Processors": 0}}]


def _day(bucket: Json) -> date:
    return periods.from_ms(bucket["key"]["time"]).date()


def _table(rows: Iterable[Sequence[Any]], layout: pa.Schema) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(layout.names, row, strict=True)) for row in rows], layout)


def _parts(search: Search) -> list[Search]:
    """Searches that together find the same, and can run side by side."""
    if len(limited := within_limits(search)) != 1 or search.ids or not search.ended:
        return limited
    (first, last), parts = search.ended, _SEARCHES_AT_ONCE
    borders = (first + (last - first) * part // parts for part in range(parts + 1))
    return [replace(search, ended=span) for span in pairwise(borders)]


class Server:
    def __init__(self, url: str, settings: config.Gracc) -> None:
        self._client, self._settings = Client(url, settings), settings

    def close(self) -> None:
        self._client.api.close()

    def totals(self, search: Search) -> list[DayTotal]:
        metrics = {
            "wall": {"sum": {"field": "WallDuration"}},
            "hours": {"sum": {"field": "CoreHours"}},
            "first": {"min": {"field": "EndTime"}},
            "last": {"max": {"field": "EndTime"}},
        }
        buckets = self._raw_buckets(search, "1d", (), metrics)
        return [
            DayTotal(
                _day(b),
                b["doc_count"],
                b["wall"]["value"],
                b["hours"]["value"],
                int(b["first"]["value"]),
                int(b["last"]["value"]),
            )
            for b in buckets
        ]

    def hourly(self, search: Search) -> pa.Table:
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
        buckets = self._raw_buckets(search, "1d", ("ProbeName", "LocalUserId"), {})
        rows = ((_day(b), b["key"]["ProbeName"], b["key"]["LocalUserId"]) for b in buckets)
        return _table(dict.fromkeys(rows), CREDITED)

    def summary(self, search: Search) -> list[SummaryRow] | None:
        index, metrics = self._settings.summary_index, {"hours": {"sum": {"field": "CoreHours"}}}
        if not index:
            return None
        by, rows = ("SiteName", "VOName", "ProbeName"), []
        for part in [] if search.quarantined else within_limits(search):
            buckets = self._buckets(index, part, "1d", by, metrics, must_exist=False)
            if buckets is None:
                return None
            for b in buckets:
                site, vo, probe = (b["key"][name] for name in by)
                rows.append(SummaryRow(_day(b), site, vo, b["hours"]["value"], probe))
        return rows

    def _raw_buckets(
        self, search: Search, step: str, by: Sequence[str], metrics: Json
    ) -> list[Json]:
        index = self._settings.quarantine_index if search.quarantined else self._settings.index
        return [
            bucket
            for part in within_limits(search)
            for bucket in self._buckets(
                index, part, step, by, metrics, must_exist=not search.quarantined
            )
            or []
        ]

    def _buckets(
        self,
        index: str,
        search: Search,
        step: str,
        by: Sequence[str],
        metrics: Json,
        *,
        must_exist: bool,
    ) -> list[Json] | None:
        sources = [
            {"time": {"date_histogram": {"field": "EndTime", "fixed_interval": step}}},
            *({name: {"terms": {"field": name, "missing_bucket": True}}} for name in by),
        ]
        paging: Json = {"sources": sources, "size": PAGE}
        body = {
            "size": 0,
            "query": query(search),
            "aggs": {"rows": {"composite": paging, "aggs": metrics}},
        }

        def page() -> Any:
            reply = self._client.api.search(
                index=index, body=body, ignore_unavailable=not must_exist
            )
            self._check(reply, must_exist=must_exist)
            return reply

        found: list[Json] = []
        while (reply := self._client.request(page))["_shards"]["total"]:
            rows = reply.get("aggregations", {}).get("rows", {"buckets": []})
            found += rows["buckets"]
            if len(rows["buckets"]) < PAGE:
                return found
            paging["after"] = rows["after_key"]
        return None

    def find(self, search: Search) -> Iterator[pa.Table]:
        return interleaved(map(self._find_part, _parts(search)), _SEARCHES_AT_ONCE)

    def _find_part(self, search: Search) -> Iterator[pa.Table]:
        index = self._settings.quarantine_index if search.quarantined else self._settings.index
        for attempt in self._client.attempts():
            try:
                yield from self._scroll(index, query(search), must_exist=not search.quarantined)
                return
            except PartialAnswerError as error:
                self._client.wait_or_raise(attempt, error)

    def _scroll(self, index: str, query: dict[str, Any], *, must_exist: bool) -> Iterator[pa.Table]:
        api = self._client.api
        body = {
            "query": query,
            "size": PAGE,
            "sort": "_doc",
            "_source": FIELDS,
            "track_total_hits": True,
        }
        reply = self._client.request(
            partial(
                api.search,
                index=index,
                body=body,
                scroll=_KEEP_SCROLL,
                ignore_unavailable=not must_exist,
                filter_path=_REPLY,
            )
        )
        scroll_id, received = None, 0
        try:
            scroll_id = reply.get("_scroll_id") if isinstance(reply, dict) else None
            self._check(reply, must_exist=must_exist)
            total = reply["hits"]["total"]["value"]
            # A page whose reply was lost is skipped by the retry, which only the count reveals.
            while hits := reply["hits"].get("hits"):
                yield to_table(hits)
                received += len(hits)
                if received >= total:
                    break
                more = {"scroll": _KEEP_SCROLL, "scroll_id": scroll_id}
                reply = self._client.request(partial(api.scroll, body=more, filter_path=_REPLY))
                self._check(reply)
                scroll_id = reply.get("_scroll_id", scroll_id)
            if received != total:
                raise PartialAnswerError(
                    f"GRACC at {self._client.url} sent {received:,} of {total:,} documents. Try "
                    "again."
                )
        finally:
            # Anonymous users may lack the right; the scroll then expires by itself.
            with suppress(OpenSearchException, ValueError):
                if scroll_id:
                    api.clear_scroll(body={"scroll_id": scroll_id}, request_timeout=5)

    def _check(self, reply: Any, *, must_exist: bool = True) -> None:
        where = f"GRACC at {self._client.url}"
        if not isinstance(reply, dict) or not {"_shards", "hits"} <= reply.keys():
            raise CorehoursError(
                f"{where} did not answer as OpenSearch does. Check the address, and its /q."
            )
        shards = reply["_shards"]
        if shards["total"] == 0 and must_exist:
            raise no_index(self._client.url)
        # Shards that were skipped, as they cannot match, are among the successful ones.
        if shards["failed"] or shards["successful"] < shards["total"]:
            raise PartialAnswerError(
                f"{where} searched only {shards['successful']} of {shards['total']} shards. Try "
                "later."
            )
        if reply.get("timed_out"):
            raise PartialAnswerError(f"{where} timed out part-way through the search. Try later.")
