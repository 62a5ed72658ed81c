"""Sets of half-open intervals: of bytes in a file, or of milliseconds."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

Span = Sequence[int]
"""A start and an end; a list once it has been through JSON."""


def union(spans: Iterable[Span], slack: int = 0) -> list[Span]:
    """The spans in order, joined where they overlap or lie within `slack` of each other."""
    joined: list[list[int]] = []
    for start, end in sorted(map(tuple, spans)):
        if joined and start <= joined[-1][1] + slack:
            joined[-1][1] = max(joined[-1][1], end)
        elif start < end:
            joined.append([start, end])
    return list(joined)


def subtract(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    """The parts of the spans that lie outside all the `removed` ones, in order."""
    cuts = union(removed)
    cut_ends = [end for _, end in cuts]
    left: list[Span] = []
    for start, end in union(spans):
        at = bisect_right(cut_ends, start)
        while at < len(cuts) and cuts[at][0] < end:
            left.append((start, cuts[at][0]))
            start, at = cuts[at][1], at + 1
        left.append((start, end))
    return union(left)


def within(spans: Iterable[Span], limits: Span) -> list[Span]:
    """The parts of the spans that lie inside `limits`."""
    return union((max(start, limits[0]), min(end, limits[1])) for start, end in spans)


def length(spans: Iterable[Span]) -> int:
    """The sum of the spans' lengths. An overlap counts twice, so take their `union` first."""
    return sum(end - start for start, end in spans)
