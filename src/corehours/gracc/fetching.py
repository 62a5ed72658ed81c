"""Fetches a search's documents, and holds little of a shared server while it does.

A scroll keeps a context open on each shard that it searches, and a node allows 500 for all its
users. So the documents are first counted, index by index. What fits a page takes a plain search,
and a scroll is opened on one index only.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa

from corehours.core.errors import CorehoursError
from corehours.core.workers import interleaved
from corehours.gracc.aggregating import aggregate
from corehours.gracc.client import PartialAnswerError
from corehours.gracc.documents import FIELDS, Search, to_table
from corehours.gracc.indices import Indices
from corehours.gracc.queries import Json, split, within_limits

_SEARCHES_AT_ONCE = 3
"""Enough that the server works while its pages are read, and few enough for a shared one."""
_CONTEXTS_AT_ONCE = 100
_KEEP_SCROLL = "2m"
_REPLY = (
    "_scroll_id,timed_out,terminated_early,_shards,"
    "hits.total,hits.hits._index,hits.hits._id,hits.hits._source"
)
_BY_INDEX = {"index": {"terms": {"field": "_index"}}}
_ENDS = {"ends": {"stats": {"field": "EndTime"}}}


class Piece(NamedTuple):
    """A part of a search that takes one plain request, or one scroll."""

    indices: Indices
    search: Search
    contexts: int = 0
    """How many contexts its scroll holds open; 0 if it fits a page and needs no scroll."""


def plan(indices: Indices, search: Search, page: int) -> list[Piece]:
    """Counts a search's documents, and divides it into pieces that together find them all."""
    planned = (_pieces(indices, part, page) for part in within_limits(search))
    return list(interleaved(planned, _SEARCHES_AT_ONCE))


def fetch(pieces: Sequence[Piece], page: int) -> Iterator[pa.Table]:
    """Yields the pieces' documents a page at a time, with a few pieces running side by side."""
    at_once = _side_by_side(max((piece.contexts for piece in pieces), default=0))
    return interleaved((_with_retries(piece, page) for piece in pieces), at_once)


def _side_by_side(contexts: int) -> int:
    return min(max(_CONTEXTS_AT_ONCE // max(contexts, 1), 1), _SEARCHES_AT_ONCE)


def _pieces(indices: Indices, search: Search, page: int) -> Iterator[Piece]:
    buckets, indices = aggregate(indices, search, _BY_INDEX, _ENDS if search.ended else {}, page)
    if not (total := sum(bucket["doc_count"] for bucket in buckets)):
        return
    holders = indices.only([bucket["key"]["index"] for bucket in buckets])
    if total <= page:
        yield Piece(holders, search)
    elif search.ids and not search.ended:
        if len(search.ids) == 1:
            raise CorehoursError(
                f"GRACC at {indices.client.url} has {total:,} documents for the one job "
                f"{search.ids[0]}, which is more than a search returns. Tell its operators."
            )
        # With a tenth to spare, as some jobs have more documents than others.
        most = max(int(0.9 * len(search.ids) * page / total), 1)
        for part in split(search, "ids", most):
            yield from _pieces(holders, part, page)
    else:
        for bucket in buckets:
            index = indices.only([bucket["key"]["index"]])
            if bucket["doc_count"] <= page:
                yield Piece(index, search)
                continue
            contexts = max(index.count_shards(search), 1)
            # An index with most of the documents would leave the other searches idle.
            share = round(_side_by_side(contexts) * bucket["doc_count"] / total)
            for part in _by_end(search, bucket, min(share, bucket["doc_count"] // page)):
                yield Piece(index, part, contexts)


def _by_end(search: Search, bucket: Json, parts: int) -> list[Search]:
    """Divides a search by EndTime, into even parts of the time that the bucket's documents span."""
    if not search.ended or parts < 2:
        return [search]
    first, last = int(bucket["ends"]["min"]), int(bucket["ends"]["max"])
    inner = (first + (last - first) * part // parts for part in range(1, parts))
    return [replace(search, ended=span) for span in pairwise(sorted({*search.ended, *inner}))]


def _with_retries(piece: Piece, page: int) -> Iterator[pa.Table]:
    client = piece.indices.client
    for attempt in client.attempts():
        try:
            # A retry counts anew, in case the piece has outgrown its page.
            pieces = _pieces(piece.indices, piece.search, page) if attempt else [piece]
            for each in pieces:
                yield from _pages(each, page)
            return
        except PartialAnswerError as error:
            client.wait_or_raise(attempt, error)


def _pages(piece: Piece, page: int) -> Iterator[pa.Table]:
    client = piece.indices.client
    body = {"size": page, "sort": "_doc", "_source": FIELDS}
    options = {"scroll": _KEEP_SCROLL} if piece.contexts else {}
    sent = piece.indices.send(piece.search, body, filter_path=_REPLY, **options)
    opened = sent.get("_scroll_id") if isinstance(sent, dict) else None
    if opened:
        client.open_scrolls.add(opened)
    scroll_id, received = opened, 0
    try:
        reply = client.whole(sent)
        total = reply.total
        # A page whose reply was lost is skipped by the retry, which only the count reveals.
        while reply.hits:
            if not all(isinstance(hit, dict) and "_source" in hit for hit in reply.hits):
                raise client.not_opensearch("a hit has no `_source`")
            yield to_table(reply.hits)
            received += len(reply.hits)
            if received >= total or not scroll_id:
                break
            more = {"scroll": _KEEP_SCROLL, "scroll_id": scroll_id}
            sent = client.request(partial(client.api.scroll, body=more, filter_path=_REPLY))
            reply = client.whole(sent, continues_scroll=True)
            scroll_id = sent.get("_scroll_id", scroll_id)
        if received != total:
            raise PartialAnswerError(
                f"GRACC at {client.url} sent {received:,} of {total:,} documents. Try again."
            )
    finally:
        client.clear_scroll(opened)  # The first id names every context of the scroll.
