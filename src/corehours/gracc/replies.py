"""What a search's reply says about itself, whether it comes from a server or from a file."""

from typing import Any, NamedTuple

from corehours.gracc.documents import Hit

_LONGEST_REASON = 300


class MalformedReplyError(ValueError):
    """JSON that is not laid out as a search's reply. The message names the odd part."""


class Reply(NamedTuple):
    """One page of a search's answer, and whether that answer is whole."""

    hits: list[Hit]
    total: int
    """How many documents the search found, on all its pages."""
    shards: int | None
    """How many shards the search was sent to; None if the reply does not say."""
    lost_shards: int
    shortfall: str | None
    """Why it is less than the whole answer, in words that follow "the search"; None if it is whole."""


def read_reply(reply: Any, *, continues_scroll: bool = False) -> Reply:
    """Reads a search's reply, or raises MalformedReplyError if it is not laid out as one.

    `continues_scroll` says that it is a later page of a scroll.
    """
    found = _part(reply, "hits", dict)
    hits = _part(found, "hits", list, [])
    total = _part(found, "total", dict | int)
    is_capped = isinstance(total, dict) and total.get("relation", "eq") != "eq"
    total = _part(total, "value", int) if isinstance(total, dict) else total
    if total < len(hits):
        raise MalformedReplyError(f"`total` is {total}, with {len(hits)} hits")
    shards = _part(reply, "_shards", dict, {})
    asked = _part(shards, "total", int, 0)
    # Skipped shards, which cannot match, are among the successful. One that is down is not "failed".
    lost = max(asked - _part(shards, "successful", int, asked), _part(shards, "failed", int, 0))
    shortfall = None
    if lost:
        why = reason(shards.get("failures")) or "the others are down"
        shortfall = f"reached only {max(asked - lost, 0)} of {asked} shards ({why})"
    elif reply.get("timed_out"):
        shortfall = "timed out part-way"
    # Some versions say that of each later page of a scroll in index order.
    elif reply.get("terminated_early") and not continues_scroll:
        shortfall = "was terminated early"
    elif is_capped:
        shortfall = f"stopped counting at {total:,} documents"
    return Reply(hits, total, asked if shards else None, lost, shortfall)


def reason(failure: Any) -> str:
    """The server's words for an `error`, or for the first of some shards' `failures`."""
    if isinstance(failure, list):
        return reason(failure[0]) if failure else ""
    if not isinstance(failure, dict):
        text = "".join(c if c.isprintable() else " " for c in str(failure or ""))
        return text[:_LONGEST_REASON].rstrip(". ")
    if shard := reason(failure.get("failed_shards")):
        return shard
    said = reason(failure.get("reason") or failure.get("caused_by") or failure.get("type"))
    index = reason(failure.get("index"))
    return f"{index}: {said}" if index and not said.startswith(index) else said


def _part(whole: Any, name: str, kind: Any, default: Any = None) -> Any:
    if not isinstance(whole, dict) or (name not in whole and default is None):
        raise MalformedReplyError(f"it has no `{name}`")
    if not isinstance(value := whole.get(name, default), kind):
        raise MalformedReplyError(f"`{name}` is {'null' if value is None else repr(value)[:40]}")
    return value
