"""Has the server count and add up a search's documents, group by group."""

from typing import Any

from corehours.gracc.client import ClosedIndexError, LostShardsError, PartialAnswerError
from corehours.gracc.documents import Search
from corehours.gracc.indices import NO_DOCUMENTS, Indices
from corehours.gracc.queries import Json


def by_time(step: str) -> Json:
    """The key that groups documents by their EndTime, in steps such as "1h" or "1d"."""
    return {"time": {"date_histogram": {"field": "EndTime", "fixed_interval": step}}}


def by_fields(*names: str) -> Json:
    """The keys that group documents by these fields. Documents that lack one form a group too."""
    return {name: {"terms": {"field": name, "missing_bucket": True}} for name in names}


def aggregate(
    indices: Indices, search: Search, keys: Json, metrics: Json, page: int
) -> tuple[list[Json], Indices]:
    """Has the server work out `metrics` for each group of `keys`, and retries a partial answer.

    Returns a bucket for each group, and the indices less any that are unreadable and not needed.
    """
    attempt = 0
    while indices.names != []:
        try:
            try:
                return _buckets(indices, search, keys, metrics, page), indices
            except (ClosedIndexError, LostShardsError) as trouble:
                indices = indices.around(trouble, search)
        except PartialAnswerError as error:
            indices.client.wait_or_raise(attempt, error)
            attempt += 1
    return [], indices


def _buckets(indices: Indices, search: Search, keys: Json, metrics: Json, page: int) -> list[Json]:
    paging: Json = {"sources": [{name: key} for name, key in keys.items()], "size": page}
    body = NO_DOCUMENTS | {"aggs": {"rows": {"composite": paging, "aggs": metrics}}}
    found: list[Json] = []
    while True:
        reply = indices.send(search, body)
        indices.client.whole(reply)
        if not _has_all(reply, keys, metrics, page):
            raise indices.client.not_opensearch("it lacks an aggregation that was asked for")
        rows = reply["aggregations"]["rows"]
        found += rows["buckets"]
        if len(rows["buckets"]) < page:
            return found
        paging["after"] = rows["after_key"]


def _has_all(reply: Any, keys: Json, metrics: Json, page: int) -> bool:
    try:
        rows = reply["aggregations"]["rows"]
        return (len(rows["buckets"]) < page or "after_key" in rows) and all(
            bucket.keys() >= {"doc_count", *metrics} and bucket["key"].keys() >= keys.keys()
            for bucket in rows["buckets"]
        )
    except KeyError, TypeError, AttributeError:
        return False
