"""Which of an entrypoint's ads each accounting line of its cluster belongs to."""

from collections.abc import Mapping

import pyarrow as pa

from corehours.lake import query, views


def link_lines_to_ads(database: query.Connection, parameters: Mapping[str, object]) -> None:
    """Fills the table `links`: by job number, and for ads that lost theirs, by what is left."""

    views.define_forwarded_ads(database, "reported_jobs")
    query.run(database, "reconcile/forwarded", **parameters)
    candidates = query.relation(database, "reconcile/numberless_candidates", **parameters)
    chosen = _one_to_one(candidates.to_arrow_table())
    database.from_arrow(chosen).insert_into("links")


def _one_to_one(candidates: pa.Table) -> pa.Table:
    """Takes each pair in turn, unless its ad or its line is in one that was taken before."""
    lines = zip(*(candidates[name].to_pylist() for name in ("file_id", "file_offset")), strict=True)
    taken: set[object] = set()
    chosen = []
    for number, (ad, line) in enumerate(zip(candidates["ad_row"].to_pylist(), lines, strict=True)):
        if ad not in taken and line not in taken:
            taken |= {ad, line}
            chosen.append(number)
    return candidates.take(pa.array(chosen, pa.int64()))
