"""A `Search` in OpenSearch's query language, in parts that are within a server's limits."""

from dataclasses import replace
from typing import Any

from corehours.gracc.documents import Search

Json = dict[str, Any]

_TERMS_PER_SEARCH = 20_000
"""Well below index.max_terms_count and, gzipped, below a proxy's usual 1 MB for a request."""
_PREFIXES_PER_SEARCH = 500
"""Each is a clause, and indices.query.bool.max_clause_count allows 1,024."""


def query(search: Search) -> Json:
    """The OpenSearch query for a search."""
    terms = {"ProbeName": search.probes, "GlobalJobId": search.ids, "LocalJobId": search.numbers}
    conditions: list[Json] = [
        {"terms": {name: list(values)}} for name, values in terms.items() if values is not None
    ]
    if search.origins is not None:
        prefixes = [{"prefix": {"GlobalJobId": origin}} for origin in search.origins]
        # With no clause at all, it would match everything.
        conditions.append({"bool": {"should": prefixes or [{"match_none": {}}]}})
    if search.ended:
        limits = {"gte": search.ended[0], "lt": search.ended[1], "format": "epoch_millis"}
        conditions.append({"range": {"EndTime": limits}})
    unwanted: list[Json] = [{"terms": {"ProbeName": list(search.other_than)}}]
    if not search.quarantined:  # In case `index` is a pattern that takes them in.
        unwanted.append({"exists": {"field": "Quarantine"}})
    return {"bool": {"filter": conditions, "must_not": unwanted}}


def within_limits(search: Search) -> list[Search]:
    """Divides a search into parts that a server accepts, and that together find each document once.

    There are no parts if its list of ids, numbers or origins is empty.
    """
    parts = [search]
    limits = {
        "ids": _TERMS_PER_SEARCH,
        "numbers": _TERMS_PER_SEARCH,
        "origins": _PREFIXES_PER_SEARCH,
    }
    for field, most in limits.items():
        parts = [smaller for part in parts for smaller in split(part, field, most)]
    return parts


def split(search: Search, field: str, most: int) -> list[Search]:
    """Divides a search into parts that each list at most `most` of one field's values."""
    if (listed := getattr(search, field)) is None:
        return [search]
    values: Any = list(dict.fromkeys(listed))
    starts = range(0, len(values), most)
    return [replace(search, **{field: values[at : at + most]}) for at in starts]
